package capture

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/phyauth/phyauth/clients/capture/internal/array"
	"github.com/phyauth/phyauth/clients/capture/internal/esp32"
	"github.com/phyauth/phyauth/clients/capture/internal/matlab"
	"github.com/phyauth/phyauth/clients/capture/internal/numpy"
	"github.com/phyauth/phyauth/clients/capture/internal/table"
	"github.com/phyauth/phyauth/clients/capture/internal/unpack"
	"github.com/phyauth/phyauth/clients/capture/internal/workbook"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// randomAccess is for the files that cannot be read from start to end.
func randomAccess(input io.Reader, window *record.Window) (*io.SectionReader, error) {
	if file, ok := input.(interface {
		io.ReaderAt
		Stat() (fs.FileInfo, error)
	}); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(file, 0, info.Size()), nil
		}
	}
	data, err := unpack.Hold(window)
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

func (r *Reader) openMATLAB(file *io.SectionReader) error {
	variables, err := matlab.Read(file, file.Size())
	if err != nil {
		return err
	}
	r.format = MATLAB
	r.decoder, err = array.NewDecoder(variables, r.options)
	return err
}

// openZip reads a workbook, NumPy's archive, or one file of any other.
func (r *Reader) openZip(file *io.SectionReader) error {
	archive, err := unpack.Zip(file, file.Size())
	switch {
	case err != nil:
		return err
	case workbook.Is(archive):
		return r.openWorkbook(file, archive)
	case numpy.HasArrays(archive) && (r.options.Member == "" || r.isPacked):
		r.format = NumPy
		r.decoder, err = numpy.NewArchiveDecoder(file, file.Size(), r.options)
		return err
	}
	member, err := unpack.Member(archive, r.options.Member)
	if err != nil {
		return err
	}
	content, err := member.Open() // holds nothing that needs closing
	if err != nil {
		return fmt.Errorf("%q: %w; unpack it first", member.Name, err)
	}
	return r.openPacked(content, fmt.Sprintf("zip, as %q", member.Name))
}

// openPacked reads what is inside gzip or zip. One layer is enough for any recording, and more would multiply the limits.
func (r *Reader) openPacked(content io.Reader, how string) error {
	if r.isPacked {
		return errors.New("no CSI: this is an archive within an archive; unpack it first")
	}
	r.isPacked, r.notes = true, []Note{{Topic: "Packed", Text: how}}
	return r.detect(content)
}

func (r *Reader) openWorkbook(file *io.SectionReader, archive *zip.Reader) error {
	if unpack.Size(archive) > unpack.MaxHeldBytes {
		return errors.New("a workbook may unpack to at most 1 GiB; save the sheet as CSV")
	}
	sheet, err := workbook.Open(file, r.options.Variable, func(text []byte) bool { return esp32.Occurs(text) || table.Starts(text) })
	if err != nil {
		return err
	}
	if r.notes = append(r.notes, Note{Topic: "Sheet", Text: record.List([]string{sheet.Name})}); len(sheet.Others) > 0 {
		r.notes = append(r.notes, Note{Topic: "Other sheets", Text: record.List(sheet.Others)})
	}
	window := record.NewWindow(unpack.Limit(sheet.Text, file.Size()))
	if r.isPacked = true; esp32.Occurs(window.Peek(headBytes)) {
		r.format, r.decoder = ESP32, esp32.NewDecoder(window, r.options)
		return nil
	}
	r.format = Workbook
	r.decoder, err = table.NewSheetDecoder(window, r.options, sheet.From1904)
	return err
}
