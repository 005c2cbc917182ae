package feitcsi

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

// Matrix describes the values that an Intel AX200 or AX210 reports.
type Matrix struct {
	PHY           dot11.PHY
	Megahertz     int
	Tx, Rx, Tones int
	// Raw leaves the tones in the order that the tools' own readers assume, and their rotation in.
	Raw bool
}

// UnpackMatrix fills frame with the data tones. These cards do not measure the pilots.
func UnpackMatrix(frame *csi.Frame, data []byte, matrix Matrix) error {
	plan := dot11.PlanOf(matrix.PHY, matrix.Megahertz)
	positions := dataPositions()[stored{plan, matrix.Tones, matrix.PHY == dot11.Legacy && !matrix.Raw}]
	if positions == nil {
		return record.Skipf("frame of an unknown tone plan", "%d tones at %d MHz", matrix.Tones, matrix.Megahertz)
	}
	if tx, rx := matrix.Tx, matrix.Rx; min(tx, rx) < 1 || max(tx, rx) > maxAntennas || len(data) != 4*tx*rx*matrix.Tones {
		return record.Skipf(record.Damaged, "%d bytes for %dx%dx%d values", len(data), tx, rx, matrix.Tones)
	}
	values := record.ResetIQ(frame, csi.Layout{Radio: csi.WiFi, Tx: matrix.Tx, Rx: matrix.Rx, Subcarriers: plan.Data, SpacingHz: plan.SpacingHz})
	for stream := range frame.Streams() {
		tx, rx := stream/matrix.Rx, stream%matrix.Rx
		pairs := data[4*(rx*matrix.Tx+tx)*matrix.Tones:]
		row := values[stream*len(positions):][:len(positions)]
		for i, position := range positions {
			pair := binary.LittleEndian.Uint32(pairs[4*position:])
			row[i] = complex(float32(int16(pair>>16)), float32(int16(pair)))
		}
	}
	if matrix.PHY == dot11.VHT && !matrix.Raw {
		dot11.UndoVHTRotation(frame, matrix.Megahertz)
	}
	return nil
}

// stored is one way to store the tones of a plan, told by their number.
type stored struct {
	plan  *dot11.Plan
	tones int
	// pilotsFirst is how a legacy frame is stored, though the tools' readers take it to ascend.
	pilotsFirst bool
}

// dataPositions says where the data tones lie: among the used ones, alone, or among the used ones
// with the filler that the firmware puts between the halves of 160 MHz.
var dataPositions = sync.OnceValue(func() map[stored][]int {
	all := map[stored][]int{}
	add := func(plan *dot11.Plan, tones []int32, filler int) {
		positions := make([]int, len(plan.Data))
		for i, k := range plan.Data {
			if positions[i], _ = slices.BinarySearch(tones, k); k > 0 {
				positions[i] += filler
			}
		}
		all[stored{plan, len(tones) + filler, false}] = positions
	}
	for _, phy := range []dot11.PHY{dot11.Legacy, dot11.VHT, dot11.HE} {
		for _, megahertz := range []int{20, 40, 80, 160} {
			plan := dot11.PlanOf(phy, megahertz)
			add(plan, plan.Used, 0)
			add(plan, plan.Data, 0)
		}
	}
	vht, he := dot11.PlanOf(dot11.VHT, 160), dot11.PlanOf(dot11.HE, 160)
	add(vht, vht.Used, 14)
	add(he, he.Used, 28)
	legacy := dot11.PlanOf(dot11.Legacy, 20)
	for _, tones := range []int{len(legacy.Used), len(legacy.Data)} {
		positions := make([]int, len(legacy.Data))
		for i := range positions {
			positions[i] = tones - len(positions) + i
		}
		all[stored{legacy, tones, true}] = positions
	}
	return all
})
