package signature

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
)

// rotationEdges lists the places of the first tones after those where 802.11ac changes the sign of a
// channel 80 MHz wide or more. Some chips leave that in their estimates. It is the same for every
// sender, and would pass for echoes.
func rotationEdges(grid Grid, tones []int32) (edges []int) {
	const widest40MHz, nearest = 128, 4
	if grid.Radio != csi.WiFi || grid.SpacingHz != csi.LegacySpacingHz || tones[len(tones)-1]-tones[0] <= widest40MHz {
		return nil
	}
	for _, edge := range []int32{-192, -64, 64} {
		if i, _ := slices.BinarySearch(tones, edge); i > 1 && i < len(tones)-1 && tones[i]-tones[i-1] <= nearest {
			edges = append(edges, i)
		}
	}
	return edges
}

// unrotate undoes each such change of sign that the centred streams show.
func (c *chains) unrotate(streams []complex64) {
	for _, edge := range c.rotationEdges {
		var across float32
		for stream := range slices.Chunk(streams, len(c.tones)) {
			below, belowSlope := c.towards(stream, edge-2, edge-1, edge)
			above, aboveSlope := c.towards(stream, edge+1, edge, edge-1)
			// In a null the values say nothing, but the slopes do.
			const slopeTones = 2
			across += product(below, above) + slopeTones*slopeTones*product(belowSlope, aboveSlope)
		}
		if across < 0 {
			for stream := range slices.Chunk(streams, len(c.tones)) {
				kernel.Blend(stream[edge:], -1, 0, stream[edge:])
			}
		}
	}
}

// towards extends the line through two tones to halfway from the nearer to the next, and returns its value and slope.
func (c *chains) towards(stream []complex64, far, near, next int) (value, slope complex64) {
	slope = (stream[near] - stream[far]) * complex(1/float32(c.tones[near]-c.tones[far]), 0)
	return stream[near] + slope*complex(float32(c.tones[next]-c.tones[near])/2, 0), slope
}

func product(a, b complex64) float32 { return real(a)*real(b) + imag(a)*imag(b) }
