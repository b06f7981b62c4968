"""One module for each format. Its `translated(text, job)` finds the text, has it translated, and puts it back."""
