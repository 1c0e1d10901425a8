"""Where the host pass and the device passes read different code, and what comes of it."""
