"""Sound: reading it, its spectrogram, its pauses and its subtitles. Nothing here needs Keras."""
