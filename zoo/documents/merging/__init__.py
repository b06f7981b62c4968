"""Fills in a catalogue that exists. Each module has `filled_in(text, job, existing, existing_job)`."""
