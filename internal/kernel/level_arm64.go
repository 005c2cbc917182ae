package kernel

const narrowName = "NEON"

// Every arm64 processor has NEON.
func bestLevel() uint8 { return narrow }
