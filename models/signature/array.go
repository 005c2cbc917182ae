package signature

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
)

const (
	// mostTaps is how many delays are kept, a third of them before the mean.
	mostTaps = 32
	// mostPorts are read, which is as many as a UE sounds with.
	mostPorts = 4
	// Delays of up to searchTaps either way are tried, in steps of 1/oversampling.
	searchTaps   = 3
	oversampling = 4
	searchPoints = 2*searchTaps*oversampling + 1
	// sectors is how many directions count as independent in each tap. Beams leak into each other,
	// and a cluster of echoes is narrow, so it is fewer than there are beams.
	sectors = 8
	// With fewBeams, the mean delay is too noisy for the taps' powers to hold still.
	fewBeams = 2
)

const (
	// A path counts in full once it has faintestPath of the frame's energy, and noiseMargin times the noise's.
	faintestPath = 2e-3
	noiseMargin  = 15
	// noiseTaken times the noise comes off each strength, so that a thousand empty cells add up to little.
	noiseTaken = 3
)

// array reduces frames from antennas that share one phase and one delay, as a gNB's do. It splits
// the channel into beams and delay taps and levels their strengths, so that every path that stands
// out from the noise counts alike. The cells are ordered [port][part of the band][beam], so those
// of a frame with fewer ports line up with the first of another's.
type array struct {
	band
	taps, early, beams int
	// toMiddle moves the middle of the taps to a delay of zero. Those on either side of it then pair up, and
	// toTaps has a cosine for each pair, and then a sine.
	toMiddle []complex64
	toTaps   kernel.Matrix
	toBeams  kernel.Matrix
	// toBand takes the taps to parts of the band. fromBand takes those to delays from zero on, the early ones last.
	toBand, fromBand fourier
	// turns holds the turn of each part of the band at each point of the search.
	turns []complex64
}

func newArray(grid Grid) *array {
	tones, taps, beams := grid.tones(), min(grid.tones(), mostTaps), grid.streams()
	a := &array{band: newBand(grid), taps: taps, early: taps / 3, beams: beams}
	width := max(a.offset(tones-1), 1) * float64(tones) / float64(max(tones-1, 1))
	middle, pairs := float64(taps-1)/2, (taps+1)/2
	for tone := range tones {
		a.toMiddle = append(a.toMiddle, complex64(cmplx.Rect(1, 2*math.Pi*(middle-float64(a.early))*a.offset(tone)/width)))
	}
	a.toTaps = a.table(2*pairs, func(tone, column int) float64 {
		return math.Cos(2*math.Pi*(middle-float64(column%pairs))*a.offset(tone)/width - float64(column/pairs)*math.Pi/2)
	})
	// However the antennas are laid out and numbered, a plane wave falls into few of these beams.
	a.toBeams = factor(beams, beams, func(antenna, beam int) complex128 { return rootOfUnity(float64(antenna*beam), beams) })
	a.toBand, a.fromBand = newFourier(taps, 1, a.early), newFourier(taps, -1, 0)
	for i := range searchPoints * taps {
		a.turns = append(a.turns, complex64(rootOfUnity(searchDelay(float64(i/taps))*float64(i%taps), taps)))
	}
	return a
}

// searchDelay is the delay of a point of the search, in taps.
func searchDelay(point float64) float64 { return point/oversampling - searchTaps }

func (a *array) tableBytes() int { return 4 * (len(a.toTaps.Data) + len(a.toBeams.Data)) }

func (a *array) size() int { return mostPorts * a.taps * a.beams }

// levelEdges part the amplitude of each beam, its log, and the same of each tap.
func (a *array) levelEdges() [Bands + 1]int {
	return [...]int{0, a.beams, 2 * a.beams, 2*a.beams + a.taps, 2 * (a.beams + a.taps)}
}

// split is even, since levelling has made all paths alike.
func (*array) split(left float64, _, _ Cells, _ float32) Residual {
	part := float32(left / Bands)
	return Residual{part, part, part, part}
}

func (a *array) reduce(dst *Signature, streams []complex64, work *scratch) bool {
	tones, taps, beams := len(a.tones), a.taps, a.beams
	count := len(streams) / tones
	if a.centre(streams, work); !a.smooth(streams, 1) {
		return false
	}

	paths, byTap := buffers.Resize(&work.first, count*taps), buffers.Resize(&work.second, count*taps)
	for port := range count / beams {
		a.tap(row(byTap, port, taps*beams), row(streams, port, beams*tones), work)
	}
	rows := count / beams * taps
	kernel.Gemm(kernel.Complex(paths, rows, beams, beams), kernel.Complex(byTap, rows, beams, beams), a.toBeams)
	if a.level(dst, paths, work); beams <= fewBeams {
		a.levelBand(dst, streams)
	}

	cells := buffers.Resize(&dst.Cells, len(paths))
	for port := range count / beams {
		a.toBand.transform(row(cells, port, taps*beams), row(paths, port, taps*beams), &work.second)
	}
	return true
}

// tap sets dst, which is [tap][antenna], to the delays of a port's streams. It changes their phases.
func (a *array) tap(dst, streams []complex64, work *scratch) {
	for stream := range slices.Chunk(streams, len(a.tones)) {
		kernel.Mul(stream, stream, a.toMiddle)
	}
	pairs := a.toTaps.Cols / 2
	sums := buffers.Resize(&work.powers, a.beams*4*pairs)
	a.project(sums, streams, a.toTaps)
	for pair := range pairs {
		early, late := row(dst, pair, a.beams), row(dst, a.taps-1-pair, a.beams)
		for antenna := range early {
			own := sums[antenna*4*pairs+pair:]
			cosRe, sinRe, cosIm, sinIm := own[0], own[pairs], own[2*pairs], own[3*pairs]
			early[antenna], late[antenna] = complex(cosRe+sinIm, cosIm-sinRe), complex(cosRe-sinIm, cosIm+sinRe)
		}
	}
}

// advance turns each tap of a step as that step turned the tap. Paths differ in Doppler, and over one
// sounding's interval some turn too far for a straight line to follow. The first port stands for all.
func (a *array) advance(step, newest Cells, work *scratch) {
	size := a.taps * a.beams
	both := buffers.Resize(&work.first, 2*size)
	now, moved := both[:size], both[size:]
	a.fromBand.transform(now, newest[:size], &work.second)
	a.fromBand.transform(moved, step[:size], &work.second)
	turns := buffers.Resize(&work.streams, a.taps)
	for delay := range a.taps {
		own := row(now, delay, a.beams)
		turns[(delay+a.early)%a.taps] = unit(complex(float32(energy(own)), 0) - kernel.ConjDot(row(moved, delay, a.beams), own))
	}
	// Across the band, that is a circular convolution.
	response := turns
	a.toBand.transform(response, turns, &work.second)
	var parts [2][2 * mostTaps]float32
	for i, scale := 0, float32(1/math.Sqrt(float64(a.taps))); i < 2*a.taps; i++ {
		v := response[(2*a.taps-i)%a.taps]
		parts[0][i], parts[1][i] = scale*real(v), scale*imag(v)
	}
	circulant := kernel.Dense(buffers.Resize(&work.powers, 2*a.taps*a.taps), 2*a.taps, a.taps)
	for i := range 2 * a.taps {
		copy(row(circulant.Data, i, a.taps), parts[i/a.taps][a.taps-i%a.taps:])
	}
	for port := range slices.Chunk(step, size) {
		byReal, byImaginary := multiply(circulant, port, &work.second)
		kernel.Mix(port, 1, byReal, 1i, byImaginary)
	}
}

// level brings strong paths to about one magnitude and fades out weak ones. A path's strength is
// taken over all ports and its neighbours in delay, so that its fading is not levelled too.
func (a *array) level(dst *Signature, paths []complex64, work *scratch) {
	perPort := a.taps * a.beams
	powers := buffers.Resize(&work.powers, perPort)
	clear(powers)
	for port := range slices.Chunk(paths, perPort) {
		for i, v := range port[:len(powers)] {
			powers[i] += power(v)
		}
	}
	noise, total := a.describe(dst, paths, powers)
	knee := max(faintestPath*total, noiseMargin*noise) + 1e-20

	gains, echoes := buffers.Resize(&work.second, perPort), buffers.Resize(&work.levels, a.taps*sectors)
	clear(echoes)
	var squaredGains float32
	for tap := range a.taps {
		before, after := row(powers, max(tap-1, 0), a.beams), row(powers, min(tap+1, a.taps-1), a.beams)
		for beam, p := range row(powers, tap, a.beams) {
			strength := max((before[beam]+2*p+after[beam])/4-noiseTaken*noise, 0)
			gain := sqrt(strength) / (strength + knee)
			gains[tap*a.beams+beam] = complex(gain, 0)
			squaredGains += gain * gain
			echoes[tap*sectors+beam%sectors] += p * gain * gain
		}
	}
	for port := range slices.Chunk(paths, perPort) {
		kernel.Mul(port, port, gains)
	}
	dst.Noise, dst.Traits.Degrees = float64(noise*squaredGains), participation(echoes)
	dst.Traits.Beyond = a.beyondDirections(paths[:perPort], work)
}

// describe sets the levels and traits from the paths and their powers, and returns the noise in each
// power and the sum of all.
func (a *array) describe(dst *Signature, paths []complex64, powers []float32) (noise, total float32) {
	var (
		allBeams [maxStreams]float32
		allTaps  [mostTaps]float32
	)
	byBeam, byTap := allBeams[:a.beams], allTaps[:a.taps]
	for tap := range byTap {
		for beam, p := range row(powers, tap, a.beams) {
			byBeam[beam] += p
			byTap[tap] += p
		}
		total += byTap[tap]
	}
	total += 1e-20
	levels, edges := kernel.Floats(dst.Levels), a.levelEdges()
	profileLevels(levels[edges[0]:edges[1]], levels[edges[1]:edges[2]], byBeam, total)
	profileLevels(levels[edges[2]:edges[3]], levels[edges[3]:edges[4]], byTap, total)

	direct := a.strongestPath(paths, slices.Index(byTap, slices.Max(byTap)))
	perTap := noiseIn(byTap, len(paths)/a.taps)
	floor := min(perTap*float32(a.taps)/total, 1)
	dst.Traits = Traits{
		Directions: participation(byBeam), Delays: participation(byTap),
		Scattered: max(1-direct/total-floor, 0) / max(1-floor, 1e-3), NoiseFloor: floor,
	}
	return perTap / float32(a.beams), total
}

// levelBand replaces the taps' levels by those of as many parts of the band, which no timing changes.
func (a *array) levelBand(dst *Signature, streams []complex64) {
	var parts [mostTaps]float32
	for i, v := range streams {
		parts[i%len(a.tones)*a.taps/len(a.tones)] += power(v)
	}
	levels, edges := kernel.Floats(dst.Levels), a.levelEdges()
	profileLevels(levels[edges[2]:edges[3]], levels[edges[3]:edges[4]], parts[:a.taps], 1)
}

// noiseIn estimates the noise in each of some sums of so many powers, and sorts them. It takes their
// lower quartile, as the least is erratic with few antennas, and undoes its bias after Wilson and Hilferty.
func noiseIn(sums []float32, terms int) float32 {
	const quartile = 0.674
	slices.Sort(sums)
	root := float32(1 - 1/(9*float64(terms)) - quartile/(3*math.Sqrt(float64(terms))))
	return sums[(len(sums)-1)/4] / (root * root * root)
}

// search finds one delay for all ports. Delays wrap around, so they cannot drift out of reach.
func (a *array) search(frame *Signature, reference Cells) {
	var fit [searchPoints]float32
	products := buffers.Resize(&frame.products, len(reference)/a.beams)
	for i := range products {
		products[i] = kernel.ConjDot(row(frame.Cells, i, a.beams), row(reference, i, a.beams))
	}
	for point := range fit {
		for port := range len(products) / a.taps {
			fit[point] += power(kernel.ConjDot(row(a.turns, point, a.taps), row(products, port, a.taps)))
		}
	}
	frame.offsets = append(frame.offsets[:0], searchDelay(peak(fit[:])))
}

// align gives each port the phase that suits it best.
func (a *array) align(dst Cells, frame *Signature, _ Cells, share float64) {
	var wholeRamp [mostTaps]complex64
	products, ramp := frame.products, wholeRamp[:a.taps]
	step, turn := rootOfUnity(share*frame.offsets[0], a.taps), complex128(1)
	for i := range ramp {
		ramp[i], turn = complex64(turn), turn*step
	}
	for first := 0; first < len(dst)/a.beams; first += a.taps {
		phase := complex64(1)
		if first < len(products) {
			phase = unit(kernel.ConjDot(ramp, products[first:]))
		}
		for i, turn := range ramp {
			cells := row(frame.Cells, first+i, a.beams)
			kernel.Mix(row(dst, first+i, a.beams), 0, cells, phase*turn, cells)
		}
	}
	if len(dst) < len(frame.Cells) { // turning keeps the energy, but leaving ports out does not
		normalise(dst)
	}
}
