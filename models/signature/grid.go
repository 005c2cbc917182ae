package signature

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
)

// Grid is what frames must have in common to be compared.
type Grid struct {
	// Layout's Tx is 1 for an array, on which a UE is known by whatever ports it sounds.
	csi.Layout
	HasPhase bool
}

// GridOf returns the grid of a frame.
func GridOf(frame *csi.Frame) Grid {
	grid := Grid{Layout: frame.Layout, HasPhase: frame.HasPhase()}
	if grid.IsArray() {
		grid.Tx = 1
	}
	return grid
}

// Equal reports whether the two grids are one.
func (g Grid) Equal(other Grid) bool {
	return g.HasPhase == other.HasPhase && g.Layout.Equal(other.Layout)
}

// spaces lets the many devices on one grid share its tables, for as long as any uses them.
var spaces = struct {
	sync.RWMutex
	inUse map[gridKey]weak.Pointer[Space]
}{inUse: map[gridKey]weak.Pointer[Space]{}}

type gridKey struct {
	radio     csi.Radio
	tx, rx    int
	spacingHz float64
	hasPhase  bool
	// tones are the bytes of the subcarriers, which never change.
	tones string
}

func (g Grid) key() gridKey {
	tones := unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(g.Subcarriers))), 4*len(g.Subcarriers))
	return gridKey{g.Radio, g.Tx, g.Rx, g.SpacingHz, g.HasPhase, tones}
}

// SpaceInUse is [Grid.Space] if that has no tables to build, and otherwise nil.
func (g Grid) SpaceInUse() *Space {
	spaces.RLock()
	defer spaces.RUnlock()
	return spaces.inUse[g.key()].Value()
}

// Space returns the space of the grid's signatures. The layout must be valid.
func (g Grid) Space() *Space {
	if space := g.SpaceInUse(); space != nil {
		return space
	}
	g.Subcarriers = slices.Clone(g.Subcarriers)
	space := &Space{grid: g}
	if g.IsArray() {
		space.reducer = newArray(g)
	} else {
		space.reducer = newChains(g)
	}
	space.edges = space.reducer.levelEdges()
	spaces.Lock()
	defer spaces.Unlock()
	if first := spaces.inUse[g.key()].Value(); first != nil {
		return first
	}
	spaces.inUse[g.key()] = weak.Make(space)
	runtime.AddCleanup(space, forgetSpace, g.key())
	return space
}

func forgetSpace(key gridKey) {
	spaces.Lock()
	defer spaces.Unlock()
	if spaces.inUse[key].Value() == nil {
		delete(spaces.inUse, key)
	}
}

// IsArray tells a gNB's calibrated array from radios whose every chain has a phase of its own.
func (g Grid) IsArray() bool { return g.Radio == csi.NR && g.HasPhase }

func (g Grid) streams() int { return min(g.Streams(), maxStreams) }

func (g Grid) toneStep() int { return (len(g.Subcarriers) + maxTones - 1) / maxTones }

func (g Grid) tones() int { return (len(g.Subcarriers) + g.toneStep() - 1) / g.toneStep() }

// read copies the values that are used. An amplitude is a complex value without phase.
func (g Grid) read(buffer *[]complex64, frame *csi.Frame) []complex64 {
	step, tones, streams, ports := g.toneStep(), g.tones(), g.streams(), 1
	if g.IsArray() {
		ports = min(frame.Tx, mostPorts)
	}
	values := buffers.Resize(buffer, ports*streams*tones)
	for stream := range ports * streams {
		from, to := (stream/streams*g.Rx+stream%streams)*len(g.Subcarriers), row(values, stream, tones)
		switch {
		case !g.HasPhase:
			for i := range to {
				to[i] = complex(frame.Amplitude[from+i*step], 0)
			}
		case step > 1:
			for i := range to {
				to[i] = frame.IQ[from+i*step]
			}
		default:
			copy(to, frame.IQ[from:])
		}
	}
	return values
}
