package kernel

import "golang.org/x/sys/cpu"

const narrowName = "AVX2"

func bestLevel() uint8 {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA: // every processor with both has F16C too
		return portable
	case cpu.X86.HasAVX512 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasBMI2:
		return avx512
	default:
		return narrow
	}
}
