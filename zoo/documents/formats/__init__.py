"""Each format's `translated(text, job)` cuts a file into parts, and has the job fill them.

A catalogue's `filled_in(text, job, existing, existing_job)` adds what an existing translation lacks.
"""
