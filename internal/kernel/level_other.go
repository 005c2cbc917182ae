//go:build !amd64 && !arm64

package kernel

const narrowName = ""

func bestLevel() uint8 { return portable }

// The vector routines cover no values here, which leaves them all to their Go loops.

func dotSIMD(int, *[2]float32, []float32, []float32) int                 { return 0 }
func distanceSIMD(int, *[2]float32, []float32, []float32) int            { return 0 }
func roundSIMD(int, *uint16, []float32) int                              { return 0 }
func axpySIMD(int, []float32, float32, []float32) int                    { return 0 }
func logSIMD(int, []float32, []float32) int                              { return 0 }
func conjDotSIMD(int, *[4]float32, []complex64, []complex64) int         { return 0 }
func mixSIMD(_ int, _, _, _ []complex64, _, _, _ float32) int            { return 0 }
func mulSIMD(int, []complex64, []complex64, []complex64) int             { return 0 }
func turnSIMD(int, []float32, []float32) int                             { return 0 }
func affineSIMD(_, _ int, _, _, _, _, _ []float32, _ float32) int        { return 0 }
func momentsSIMD(_, _ int, _, _, _, _, _, _ []float32) int               { return 0 }
func gateSIMD(_ int, _, _, _ []float32) int                              { return 0 }
func maxSIMD(_ int, _, _ []float32, _ []int) int                         { return 0 }
func routeSIMD(_ int, _, _, _, _ []float32, _ []int) int                 { return 0 }
func adamSIMD(_ int, _, _, _, _ []float32, _, _, _, _, _, _ float32) int { return 0 }

// These are not called at the portable level.

func transposeSIMD(*float32, int, *float32, int, int) { panic("unreachable") }

func tileSIMD[T Weight](*product[T], int, int, []row, []Span) { panic("unreachable") }
