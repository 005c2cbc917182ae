package signature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
)

// Chains are whitened by a generic, exponential delay profile.
const (
	typicalDelaySpread = 60e-9
	// An echo is no longer raised below a share of the peak where noise takes over: floorTones over
	// the number of tones, and at least leastFloor. At faintestEcho of that, it is left out.
	floorTones   = 2
	leastFloor   = 0.01
	faintestEcho = 0.1

	fewestOrders = 4
	mostOrders   = 128
)

// The second and third bands end at these delays, in seconds.
const nearEchoes, farEchoes = 70e-9, 160e-9

// levelFloor, of the mean power, keeps the noise in a deep fade from ruling the levels.
const levelFloor = 0.1

// A signature is also kept at timing offsets on either side, each of which turns the band's edges by
// shiftStep radians more. They reach as far as a frame's mean delay swings when a strong path fades.
const (
	delaySwing             = 60e-9
	shiftStep              = 0.7
	fewestAside, mostAside = 7, 24
	mostShifts             = 2*mostAside + 1
)

// chains reduces frames whose every stream has a phase of its own, and every transmit antenna a
// delay, as Wi-Fi's do. A row of the signature is one stream, as a weighted sum of cosines across the band.
type chains struct {
	band
	hasPhase      bool
	rotationEdges []int
	// Each group of so many streams shares a delay.
	streams, group int
	// A stream is a sum of so many orders of cosine, of which the first width make cells.
	orders, width int
	// There are so many shifts, those aside being on each side of the frame's own timing.
	shifts, aside int
	bandOf        []uint8
	// toCosines has orthonormal columns: the even ones symmetric about the band's centre, the odd ones
	// opposite. toShifts takes the sums to the whitened cells at each shift.
	toCosines, toShifts kernel.Matrix
	// noiseGain is what whitening makes of noise that has unit energy in each cosine.
	noiseGain float64
}

func newChains(grid Grid) *chains {
	c := &chains{band: newBand(grid), hasPhase: grid.HasPhase, streams: grid.streams(), group: min(grid.Rx, grid.streams())}
	c.rotationEdges = rotationEdges(grid, c.tones)
	span, positions := c.offset(len(c.tones)-1)+1, make([]float64, len(c.tones))
	for i := range positions {
		positions[i] = (c.offset(i) + 0.5) / span
	}
	weights := whitening(span*grid.SpacingHz, max(leastFloor, floorTones/float64(len(c.tones))))
	c.aside = min(max(int(math.Pi*span*grid.SpacingHz*delaySwing/shiftStep), fewestAside), mostAside)
	c.shifts = 2*c.aside + 1
	// These hold what a shift moves in from beyond the last cosine.
	spareOrders := (c.aside + 1) / 2
	// Some of the tones' dimensions are left over, to measure the noise.
	basis := cosineBasis(positions, min(len(weights)+spareOrders, mostOrders, (2*len(c.tones)+2)/3))
	c.orders, c.width = len(basis), min(len(weights), len(basis))
	c.bandOf = bandsOf(c.orders, span*grid.SpacingHz)
	c.noiseGain = floats.Dot(weights[:c.width], weights[:c.width])
	c.toCosines = c.table(c.orders, func(tone, order int) float64 { return basis[order][tone] })
	c.toShifts = c.shifting(basis, weights[:c.width], positions)
	return c
}

// bandsOf gives each order of cosine its band, by the delay that it stands for. No band is skipped.
func bandsOf(orders int, bandHz float64) []uint8 {
	bands, ends := make([]uint8, orders), [Bands]float64{0, nearEchoes, farEchoes, math.Inf(1)}
	for order := 1; order < orders; order++ {
		if bands[order] = bands[order-1]; float64(order)/(2*bandHz) > ends[bands[order]] {
			bands[order]++
		}
	}
	return bands
}

// levelEdges go by the levels' layout, which is [order][stream].
func (c *chains) levelEdges() (edges [Bands + 1]int) {
	for _, band := range c.bandOf {
		for later := band + 1; later <= Bands; later++ {
			edges[later] += c.streams
		}
	}
	return edges
}

// shifting tabulates what each cosine adds to each whitened cell, at each shift. Its rows are [part][order],
// a part being real or imaginary, and its columns [cell][part][shift].
func (c *chains) shifting(basis [][]float64, weights, positions []float64) kernel.Matrix {
	// A shift mixes only cosines of nearly the same order.
	mixed := 9 + c.aside/2
	columns := 2 * c.width * c.shifts
	table := kernel.Aligned[float32](2 * c.orders * columns)
	cosines, sines, product := make([]float64, len(positions)), make([]float64, len(positions)), make([]float64, len(positions))
	for shift := range c.shifts {
		for i, position := range positions {
			sines[i], cosines[i] = math.Sincos(float64(shift-c.aside) * shiftStep * (2*position - 1))
		}
		for to, weight := range weights {
			for from := max(to-mixed, 0); from < min(to+mixed+1, len(basis)); from++ {
				floats.MulTo(product, basis[from], basis[to])
				re, im := float32(weight*floats.Dot(product, cosines)), float32(weight*floats.Dot(product, sines))
				ofReal, ofImaginary := table[from*columns+2*to*c.shifts+shift:], table[(c.orders+from)*columns+2*to*c.shifts+shift:]
				ofReal[0], ofReal[c.shifts], ofImaginary[0], ofImaginary[c.shifts] = re, im, -im, re
			}
		}
	}
	return kernel.Dense(table, 2*c.orders, columns)
}

// whitening returns a weight for each cosine across a band, whose order stands for a delay.
func whitening(bandHz, floor float64) (weights []float64) {
	for order := range mostOrders {
		expected := math.Exp(-math.Sqrt2 * float64(order) / (2 * bandHz) / typicalDelaySpread)
		if expected < faintestEcho*floor && order >= fewestOrders {
			break
		}
		expected = max(expected, faintestEcho*floor)
		weights = append(weights, math.Sqrt(expected)/(expected+floor))
	}
	return weights
}

// cosineBasis returns up to so many orthonormal cosines over positions from 0 to 1.
func cosineBasis(positions []float64, count int) (basis [][]float64) {
	for order := range count {
		cosine := make([]float64, len(positions))
		for i, position := range positions {
			cosine[i] = math.Cos(math.Pi * float64(order) * position)
		}
		// Gaps in the grid spoil the cosines' orthogonality.
		for _, earlier := range basis {
			floats.AddScaled(cosine, -floats.Dot(cosine, earlier), earlier)
		}
		norm := floats.Norm(cosine, 2)
		if norm < 1e-3 {
			break
		}
		floats.Scale(1/norm, cosine)
		basis = append(basis, cosine)
	}
	return basis
}

func (c *chains) tableBytes() int {
	return 4 * (len(c.toCosines.Data) + len(c.toShifts.Data))
}

func (c *chains) size() int { return c.streams * c.width }

// shifted returns a stream's cells, with a row for each one's real and imaginary part and a column for each shift.
func (c *chains) shifted(frame *Signature, stream int) []float32 {
	return row(frame.shifted, stream, c.toShifts.Cols)
}

func (c *chains) reduce(dst *Signature, streams []complex64, work *scratch) bool {
	tones := len(c.tones)
	if c.hasPhase {
		for group := range slices.Chunk(streams, c.group*tones) {
			c.centre(group, work)
			c.unrotate(group)
		}
	}
	if !c.smooth(streams, c.streams/c.group) {
		return false
	}
	sums := kernel.Floats(buffers.Resize(&work.second, c.streams*c.orders))
	c.project(sums, streams, c.toCosines)
	shifted := kernel.Dense(buffers.Resize(&dst.shifted, c.streams*c.toShifts.Cols), c.streams, c.toShifts.Cols)
	kernel.Gemm(shifted, kernel.Dense(sums, c.streams, 2*c.orders), c.toShifts)
	dst.Noise = max(1-float64(kernel.Dot(sums, sums)), 0) / float64(max(tones-c.orders, 1)) * c.noiseGain
	cells := kernel.Floats(buffers.Resize(&dst.Cells, c.streams*c.width))
	for i := range cells {
		cells[i] = shifted.Data[i*c.shifts+c.aside]
	}
	c.measureShifts(dst)
	dst.Traits = c.describe(sums, c.level(dst, streams, work))
	powers := buffers.Resize(&work.powers, len(dst.Cells))
	for i, cell := range dst.Cells {
		powers[i] = power(cell)
	}
	dst.Traits.Degrees = participation(powers)
	return true
}

// measureShifts sets one over the norm of each group of streams at each shift.
func (c *chains) measureShifts(frame *Signature) {
	frame.scales = frame.scales[:0]
	for first := 0; c.hasPhase && first < c.streams; first += c.group {
		var sums, energies, zeros [mostShifts]float32
		group := frame.shifted[first*c.toShifts.Cols : min(first+c.group, c.streams)*c.toShifts.Cols]
		kernel.Moments(sums[:c.shifts], energies[:], group, zeros[:], group, zeros[:])
		for _, energy := range energies[:c.shifts] {
			frame.scales = append(frame.scales, 1/sqrt(energy+1e-30))
		}
	}
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// level sets the signature's levels, and returns them as [stream][order].
func (c *chains) level(dst *Signature, streams []complex64, work *scratch) []float32 {
	logs, levels := buffers.Resize(&work.powers, len(streams)), buffers.Resize(&work.levels, c.streams*c.orders)
	count := float32(len(streams))
	for i, v := range streams[:len(logs)] {
		logs[i] = count*power(v) + levelFloor
	}
	kernel.Log(logs, logs)
	byStream := kernel.Dense(levels, c.streams, c.orders)
	kernel.Gemm(byStream, kernel.Dense(logs, c.streams, len(c.tones)), c.toCosines)
	// This scale makes the distance between levels a mean square, in nepers.
	for i, scale := 0, 0.5/sqrt(count); i < len(levels); i++ {
		levels[i] *= scale
	}
	kernel.Transpose(kernel.Dense(kernel.Floats(dst.Levels), c.orders, c.streams), byStream)
	return levels
}

func (c *chains) split(_ float64, cells, reference Cells, multiple float32) (residual Residual) {
	bands := c.bandOf[:c.width]
	for first := 0; first < len(cells); first += c.width {
		own, other := cells[first:][:len(bands)], reference[first:][:len(bands)]
		for order, band := range bands {
			re, im := real(own[order])-multiple*real(other[order]), imag(own[order])-multiple*imag(other[order])
			residual[band%Bands] += re*re + im*im
		}
	}
	return residual
}

// search finds the delay that suits each group of streams.
func (c *chains) search(frame *Signature, reference Cells) {
	frame.offsets = frame.offsets[:0]
	for first := 0; c.hasPhase && first < c.streams; first += c.group {
		frame.offsets = append(frame.offsets, c.bestOffset(frame, reference, first, min(first+c.group, c.streams)))
	}
}

// align gives each stream the phase that suits it.
func (c *chains) align(dst Cells, frame *Signature, reference Cells, share float64) {
	for first := 0; first < c.streams; first += c.group {
		last, offset := min(first+c.group, c.streams), 0.0
		if c.hasPhase {
			offset = share * frame.offsets[first/c.group]
		}
		// A parabola through the three nearest shifts gives the cells in between.
		nearest := min(max(math.Round(offset), float64(1-c.aside)), float64(c.aside-1))
		shift, x := int(nearest)+c.aside, float32(offset-nearest)
		before, at, after := x*(x-1)/2, 1-x*x, x*(x+1)/2
		for stream := first; stream < last; stream++ {
			cells := row(dst, stream, c.width)
			shifted, parts := c.shifted(frame, stream)[shift-1:], kernel.Floats(cells)
			for i := range parts {
				near := (*[3]float32)(shifted[i*c.shifts:])
				parts[i] = before*near[0] + at*near[1] + after*near[2]
			}
			turn := unit(kernel.ConjDot(cells, row(reference, stream, c.width)))
			kernel.Blend(cells, 0, turn, cells)
		}
	}
	normalise(dst)
}

// bestOffset is the timing that suits the reference best, in shifts from the frame's own.
func (c *chains) bestOffset(frame *Signature, reference Cells, first, last int) float64 {
	var (
		all      [mostShifts]float32
		products [2 * mostShifts]float32
	)
	fit, parts := all[:c.shifts], kernel.Floats(buffers.Resize(&frame.products, 2*c.width))
	for stream := first; stream < last; stream++ {
		// The reference and its product with i give the real and the imaginary part of its inner product with each shift.
		own := kernel.ComplexFactor(parts, kernel.Complex(row(reference, stream, c.width), 1, c.width, c.width))
		kernel.Gemm(kernel.Dense(products[:], 2, c.shifts), own, kernel.Dense(c.shifted(frame, stream), 2*c.width, c.shifts))
		for shift := range fit {
			fit[shift] += sqrt(power(complex(products[shift], products[c.shifts+shift])))
		}
	}
	for shift, scale := range row(frame.scales, first/c.group, c.shifts) {
		fit[shift] *= scale
	}
	return peak(fit) - float64(c.aside)
}

// advance leaves the step as it is: each cosine holds many paths, and Wi-Fi's frames come close together.
func (*chains) advance(_, _ Cells, _ *scratch) {}
