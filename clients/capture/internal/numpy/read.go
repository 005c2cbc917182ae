// Package numpy reads .npy and .npz files. Names, orders and kinds of value other than those of
// package npz are read where the file or the options settle them.
package numpy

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
	"github.com/phyauth/phyauth/internal/npz"
)

// IsArray reports whether head is the start of a .npy file.
func IsArray(head []byte) bool { return bytes.HasPrefix(head, []byte(npz.ArrayMagic)) }

// IsArchive reports whether head is the start of a zip archive, as an .npz file is.
func IsArchive(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// HasArrays reports whether a zip archive holds .npy files.
func HasArrays(archive *zip.Reader) bool { return slices.ContainsFunc(unpack.Files(archive), isEntry) }

func isEntry(file *zip.File) bool { return strings.HasSuffix(file.Name, npz.ArrayExtension) }

// NewArrayDecoder reads a .npy file.
func NewArrayDecoder(r io.Reader, options record.Options) (*array.Decoder, error) {
	r = buffered(r)
	return array.NewDecoder([]*array.Variable{readVariable(r, func() (io.Reader, error) { return r, nil })}, options)
}

// NewArchiveDecoder reads an .npz file.
func NewArchiveDecoder(r io.ReaderAt, size int64, options record.Options) (*array.Decoder, error) {
	archive, err := unpack.Zip(r, size)
	if err != nil {
		return nil, err
	}
	var variables []*array.Variable
	for _, file := range unpack.Files(archive) {
		if isEntry(file) {
			v := variableOf(file)
			v.Name, variables = strings.TrimSuffix(file.Name, npz.ArrayExtension), append(variables, v)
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
