// Package npz reads and writes NumPy files, phyauth's native form of a recording.
//
// An .npz archive holds csi, shaped [frames, tx, rx, subcarriers], and optionally time (Unix
// seconds, one a frame), subcarriers, spacing_hz, radio ("wifi" or "nr"), source and receiver (each
// one string, or one a frame). A bare .npy is csi alone. With three dimensions tx is 1, and with two
// rx is 1 as well. Other names, orders and kinds of value are read where the file or the options settle them.
package npz

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/clients/capture/internal/array"
	"github.com/phyauth/phyauth/clients/capture/internal/unpack"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const arrayExtension = ".npy"

// IsArray reports whether head is the start of a .npy file.
func IsArray(head []byte) bool { return bytes.HasPrefix(head, []byte(arrayMagic)) }

// IsArchive reports whether head is the start of a zip archive, as an .npz file is.
func IsArchive(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// HasArrays reports whether a zip archive holds .npy files.
func HasArrays(archive *zip.Reader) bool { return slices.ContainsFunc(unpack.Files(archive), isEntry) }

func isEntry(file *zip.File) bool { return strings.HasSuffix(file.Name, arrayExtension) }

// Decoder reads the frames of an array or archive.
type Decoder = array.Decoder

// NewArrayDecoder reads a .npy file.
func NewArrayDecoder(r io.Reader, options record.Options) (*Decoder, error) {
	r = buffered(r)
	return array.NewDecoder([]*array.Variable{readVariable(r, func() (io.Reader, error) { return r, nil })}, options)
}

// NewArchiveDecoder reads an .npz file.
func NewArchiveDecoder(r io.ReaderAt, size int64, options record.Options) (*Decoder, error) {
	archive, err := unpack.Zip(r, size)
	if err != nil {
		return nil, err
	}
	var variables []*array.Variable
	for _, file := range unpack.Files(archive) {
		if isEntry(file) {
			v := variableOf(file)
			v.Name, variables = strings.TrimSuffix(file.Name, arrayExtension), append(variables, v)
		}
	}
	if len(variables) == 0 {
		return nil, errors.New("no CSI: the archive holds no NumPy arrays")
	}
	return array.NewDecoder(variables, options)
}

func variableOf(file *zip.File) *array.Variable {
	data, err := file.Open()
	if err != nil {
		return &array.Variable{Unreadable: err}
	}
	defer data.Close()
	return readVariable(data, func() (io.Reader, error) {
		data, err := file.Open() // holds nothing that needs closing
		if err == nil {
			_, err = readHeader(data)
		}
		return buffered(data), err
	})
}
