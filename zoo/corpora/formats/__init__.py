"""One reader for each kind of parallel corpus. Each gives its pairs one by one."""
