// Package kernel holds phyauth's float32 arithmetic: one matrix kernel, and the
// vector routines around it. Each runs with AVX-512, AVX2, NEON or in plain Go,
// whichever the processor allows. GODEBUG=cpu.avx512f=off selects AVX2, and
// GODEBUG=cpu.avx2=off plain Go. They differ in rounding alone.
//
// The destination comes first. No routine allocates, and each panics if a slice
// is shorter than the shapes require. An elementwise routine's destination may
// be one of its inputs; a matrix product's may not.
package kernel

//go:generate go run -C generate .

// The instruction sets, in the order that the assembly assumes.
const (
	portable uint8 = iota
	narrow         // AVX2, or NEON
	avx512
)

var level = bestLevel()

// InstructionSet names the code in use: "AVX-512", "AVX2", "NEON" or "portable".
func InstructionSet() string {
	return [...]string{portable: "portable", narrow: narrowName, avx512: "AVX-512"}[level]
}
