"""The programs that skep is measured against. Each runs as a process of its own and is given one `Job`."""
