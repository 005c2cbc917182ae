package numpy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"

	"github.com/phyauth/phyauth/clients/capture/internal/array"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/npz"
)

const (
	maxHeaderBytes = 1 << 16
	maxElements    = 1 << 48
)

var (
	typeField  = regexp.MustCompile(`['"]descr['"]:\s*['"]([<>|=]?)([A-Za-z])(\d*)(?:\[(s|ms|us|ns)\])?`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]:\s*\(([\d\sL,]*)\)`)
	digits     = regexp.MustCompile(`\d+`)

	errHeader = errors.New("the NumPy header is cut off or damaged; save the array again")
)

// readVariable reads the header of a .npy array. npyio would load the array whole, and trusts its header.
// open returns the elements that follow it.
func readVariable(r io.Reader, open func() (io.Reader, error)) *array.Variable {
	header, err := readHeader(r)
	if err != nil {
		return &array.Variable{Unreadable: err}
	}
	element, order, shape := typeField.FindStringSubmatch(header), orderField.FindStringSubmatch(header), shapeField.FindStringSubmatch(header)
	if order == nil || shape == nil {
		return &array.Variable{Unreadable: errHeader}
	}
	v, count := &array.Variable{ColumnMajor: order[1] == "True"}, 1
	for _, text := range digits.FindAllString(shape[1], -1) {
		n, err := strconv.Atoi(text)
		if err != nil || float64(count)*float64(n) > min(maxElements, math.MaxInt/32) {
			return &array.Variable{Unreadable: fmt.Errorf("the header claims the impossible shape (%s); save the array again", shape[1])}
		}
		v.Shape, count = append(v.Shape, n), count*n
	}
	if element == nil {
		v.Unreadable = errors.New("it has named fields; save each as an array of its own, with np.savez(file, **{n: a[n] for n in a.dtype.names})")
		return v
	}
	t := array.Type{Kind: array.Kind(element[2][0]), Order: binary.LittleEndian}
	if element[1] == ">" {
		t.Order = binary.BigEndian
	}
	t.Width, _ = strconv.Atoi(element[3]) // an absent or absurd width is refused below
	if t.Kind == array.Unicode {
		t.Width = 4 * min(t.Width, array.MaxTextBytes)
	}
	if isTime := t.Kind == 'M' || t.Kind == 'm'; isTime && element[4] != "" {
		t.Kind, v.Unit = array.Signed, record.TimeForm(element[4])
	}
	if t.IsText() || t.IsReal() || t.IsComplex() {
		v.Runs = []array.Run{{Type: t, Count: count, Open: open}}
	} else {
		v.Unreadable = fmt.Errorf("its type is %q; save numbers of one shape, as np.array(a.tolist()) gives, in at most 64 bits a part", element[2]+element[3])
	}
	return v
}

func readHeader(r io.Reader) (string, error) {
	start := make([]byte, len(npz.ArrayMagic)+6)
	if _, err := io.ReadFull(r, start[:10]); err != nil || !IsArray(start) {
		return "", errHeader
	}
	if version := start[6]; version > 1 {
		if _, err := io.ReadFull(r, start[10:]); err != nil {
			return "", errHeader
		}
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > maxHeaderBytes {
		return "", errHeader
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(r, header); err != nil {
		return "", errHeader
	}
	return string(header), nil
}

func buffered(r io.Reader) io.Reader { return bufio.NewReaderSize(r, 1<<16) }
