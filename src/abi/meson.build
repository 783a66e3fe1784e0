# Only headers, which the code that runs in the kernel includes too.
