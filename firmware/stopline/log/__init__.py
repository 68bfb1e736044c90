# Run logs: their format, which the host shares, the buffer in RAM, and the files in flash.
