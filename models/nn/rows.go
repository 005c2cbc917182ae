package nn

import (
	"errors"
	"fmt"

	"github.com/phyauth/phyauth/internal/kernel"
)

// Finite reports whether x holds neither NaN nor infinity.
func Finite(x []float32) bool { return kernel.SquaredDistance(x, x) == 0 }

// CheckRows reports why rows are unfit to train on: there are none, their lengths differ, or a value is not finite.
func CheckRows(rows [][]float32) error {
	if len(rows) == 0 || len(rows[0]) == 0 {
		return errors.New("there are no values to train on")
	}
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			return fmt.Errorf("row %d has %d values, but row 0 has %d", i, len(row), len(rows[0]))
		}
		if !Finite(row) {
			return fmt.Errorf("row %d holds a value that is not finite", i)
		}
	}
	return nil
}
