package array

import (
	"math"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/npz"
)

// openSequences leaves alone a variable that has no number for each frame: the name is a common one.
func (d *Decoder) openSequences(frames int) error {
	if v := d.file.named(npz.KeySequence); v == nil || !v.isReal() || v.Count() != frames {
		return nil
	}
	return d.use(npz.KeySequence, func(v *Variable) error {
		d.sequences = v.open()
		return nil
	})
}

// nextSequence takes what cannot be one, such as -1 or NaN, for none.
func (d *Decoder) nextSequence() (csi.Sequence, error) {
	if d.sequences == nil {
		return csi.Sequence{}, nil
	}
	number, err := d.sequences.nextNumber()
	if err != nil {
		return csi.Sequence{}, damaged(npz.KeySequence, err)
	}
	if number < 0 || number > math.MaxUint32 || number != math.Trunc(number) {
		return csi.Sequence{}, nil
	}
	return csi.Numbered(uint32(number)), nil
}
