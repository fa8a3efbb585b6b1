"""Each system under test, behind the same few methods. Each runs in a process of its own."""
