package nn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/nlpodyssey/safetensors"

	"github.com/phyauth/phyauth/internal/kernel"
)

// ErrInvalidBundle means that a file is damaged, or does not hold what its reader expects.
var ErrInvalidBundle = errors.New("invalid model file")

// A Bundle is a set of named tensors and texts that marshals to one safetensors
// file. Like a map it is a reference: copies share their contents, and only
// reading is safe for concurrent use. Values are copied in and out.
type Bundle struct {
	prefix  string
	tensors map[string]safetensors.TensorView
	texts   map[string]string
}

// Any stands for a dimension of any length in the shape given to [Bundle.Floats].
const Any = -1

// NewBundle returns an empty bundle.
func NewBundle() Bundle {
	return Bundle{tensors: map[string]safetensors.TensorView{}, texts: map[string]string{}}
}

// Sub returns a view of the bundle in which every name starts with "name.".
func (b Bundle) Sub(name string) Bundle {
	b.prefix += name + "."
	return b
}

// PutText stores a string, which must be UTF-8.
func (b Bundle) PutText(name, text string) { b.texts[b.prefix+name] = text }

// Text returns a stored string.
func (b Bundle) Text(name string) (string, error) {
	text, ok := b.texts[b.prefix+name]
	if !ok {
		return "", fmt.Errorf("%w: %q is missing", ErrInvalidBundle, b.prefix+name)
	}
	return text, nil
}

// PutInt stores an integer, as a text.
func (b Bundle) PutInt(name string, value int) { b.PutText(name, strconv.Itoa(value)) }

// Int returns a stored integer, which must lie from least to most.
func (b Bundle) Int(name string, least, most int) (int, error) {
	text, err := b.Text(name)
	if err != nil {
		return 0, err
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < least || value > most {
		return 0, fmt.Errorf("%w: %q is %q, want an integer from %d to %d", ErrInvalidBundle, b.prefix+name, text, least, most)
	}
	return value, nil
}

// PutBytes stores raw bytes.
func (b Bundle) PutBytes(name string, data []byte) {
	b.put(name, safetensors.U8, slices.Clone(data), nil)
}

// Bytes returns stored bytes.
func (b Bundle) Bytes(name string) ([]byte, error) {
	data, err := b.get(name, safetensors.U8, nil)
	return slices.Clone(data), err
}

// PutFloats stores a tensor of the given shape, or with none a vector.
func (b Bundle) PutFloats(name string, values []float32, shape ...int) {
	data := make([]byte, 4*len(values))
	for i, v := range values {
		binary.LittleEndian.PutUint32(data[4*i:], math.Float32bits(v))
	}
	b.put(name, safetensors.F32, data, shape)
}

// Floats returns a tensor that must have the given shape; with none, any will do.
func (b Bundle) Floats(name string, shape ...int) ([]float32, error) {
	data, err := b.get(name, safetensors.F32, shape)
	if err != nil {
		return nil, err
	}
	values := kernel.Aligned[float32](len(data) / 4)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return values, nil
}

func (b Bundle) putHalves(name string, values []kernel.Half, shape []int) {
	data := make([]byte, 2*len(values))
	for i, v := range values {
		binary.LittleEndian.PutUint16(data[2*i:], uint16(v))
	}
	b.put(name, safetensors.F16, data, shape)
}

func (b Bundle) halves(name string, shape []int) ([]kernel.Half, error) {
	data, err := b.get(name, safetensors.F16, shape)
	values := make([]kernel.Half, len(data)/2)
	for i := range values {
		values[i] = kernel.Half(binary.LittleEndian.Uint16(data[2*i:]))
	}
	return values, err
}

// put panics if the shape does not fit the data.
func (b Bundle) put(name string, kind safetensors.DType, data []byte, shape []int) {
	if len(shape) == 0 {
		shape = []int{len(data) / int(kind.Size())}
	}
	lengths := make([]uint64, len(shape))
	for i, length := range shape {
		lengths[i] = uint64(length)
	}
	view, err := safetensors.NewTensorView(kind, lengths, data)
	if err != nil {
		panic(fmt.Sprintf("nn: tensor %q: %v", b.prefix+name, err))
	}
	b.tensors[b.prefix+name] = view
}

func (b Bundle) get(name string, kind safetensors.DType, shape []int) ([]byte, error) {
	name = b.prefix + name
	t, ok := b.tensors[name]
	fits := func(got uint64, want int) bool { return want == Any || got == uint64(want) }
	switch {
	case !ok:
		return nil, fmt.Errorf("%w: tensor %q is missing", ErrInvalidBundle, name)
	case t.DType() != kind:
		return nil, fmt.Errorf("%w: tensor %q has type %v, want %v", ErrInvalidBundle, name, t.DType(), kind)
	case len(shape) > 0 && !slices.EqualFunc(t.Shape(), shape, fits):
		return nil, fmt.Errorf("%w: tensor %q has shape %v, want %v", ErrInvalidBundle, name, t.Shape(), shape)
	}
	return t.Data(), nil
}
