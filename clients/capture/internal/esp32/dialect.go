package esp32

import (
	"bytes"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/clients/capture/record"
)

const absent = -1

// dialect holds the numbers of the columns that matter.
type dialect struct {
	list, source, width, stbc, secondary, clock, length, firstWordInvalid int
	// state is not 0 after a receive error. Since 2026, esp-csi prints the signal mode there a second time.
	state, mode int
	// last is the highest of all.
	last int
	// oneField marks the C5 and C6, which print a single training field.
	oneField, isCSITool, mayBeBase64 bool
	// A header gives names and a separator. Without one, isGuessed says that no firmware is known to print this.
	names     []string
	separator byte
	isGuessed bool
}

const radioColumns = "mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,noise_floor," +
	"ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state"

// A log has a header only if it began when the board did, so the known dialects are also told by their number of columns.
var (
	stock      = known("type,id," + radioColumns + ",len,first_word,data")
	csiTool    = known("type,role," + radioColumns + ",real_time_set,real_timestamp,len,data")
	oneField   = known("type,id,mac,rssi,rate,noise_floor,fft_gain,agc_gain,channel,local_timestamp,sig_len,rx_state,len,first_word,data")
	radar      = known("type,seq,timestamp,taget_seq,taget," + radioColumns + ",agc_gain,fft_gain,len,first_word,data")
	olderRadar = known("type,seq,timestamp,taget_seq,taget," + radioColumns + ",len,first_word,data")
)

func known(header string) *dialect {
	d := dialectIn([]byte(header))
	d.names = nil
	return d
}

// dialectIn returns nil if a line is no header.
func dialectIn(header []byte) *dialect {
	const longestHeader = 2048
	at := bytes.IndexAny(header, ",;\t")
	if at < 0 || len(header) > longestHeader || bytes.ContainsAny(header[at:], "[:") {
		return nil
	}
	d := &dialect{separator: header[at], names: strings.Split(string(header), string(header[at]))}
	keys := make([]string, len(d.names))
	for i, name := range d.names {
		d.names[i] = strings.Trim(name, ` "#`)
		keys[i] = strings.ReplaceAll(strings.ToLower(d.names[i]), " ", "_")
	}
	find := func(names ...string) int {
		for _, name := range names {
			if column := slices.Index(keys, name); column >= 0 {
				return column
			}
		}
		return absent
	}
	d.list, d.source = find("data", "csi_data", "csi", "csi_raw", "raw_csi", "buf"), find("mac", "src_mac", "source_mac", "mac_address")
	d.width, d.stbc, d.secondary = find("bandwidth", "cwb"), find("stbc"), find("secondary_channel", "channel_secondary")
	d.clock, d.length = find("local_timestamp"), find("len", "csi_len", "length")
	d.firstWordInvalid, d.state, d.mode = find("first_word", "first_word_invalid"), find("rx_state"), find("sig_mode")
	d.oneField = d.secondary == absent && d.mode == absent && find("fft_gain", "agc_gain", "rx_format") != absent
	if d.isCSITool, d.mayBeBase64 = find("role") != absent, find("taget", "target") != absent; d.isCSITool || d.mayBeBase64 {
		d.mode = absent
	}
	if d.oneField {
		d.state = absent
	}
	d.last = slices.Max(d.columns())
	// A line of data that lost its list starts with CSI_DATA too.
	isData := d.list == 0 && d.source == absent
	if d.list == absent || isData || d.last >= maxColumns {
		return nil
	}
	return d
}

func (d *dialect) columns() []int {
	return []int{d.list, d.source, d.width, d.stbc, d.secondary, d.clock, d.length, d.firstWordInvalid, d.state, d.mode}
}

// dialectOf finds the columns that a line's own values show: the list's length, and the sender if
// there is one address. It returns nil if nothing bears out the list.
func dialectOf(l *line) *dialect {
	d := known("type,data")
	d.list, d.last, d.isGuessed = l.count, l.count, true
	var addresses []int
	for i, column := range l.columns[:l.count] {
		var address [6]byte
		if parseAddress(&address, column) && address != [6]byte{} {
			addresses = append(addresses, i)
		}
		if n, isNumber := parseInteger(column); isNumber && n == int64(len(l.values)) {
			d.length = i
		}
	}
	if len(addresses) == 1 {
		d.source = addresses[0]
	}
	if d.length == absent {
		return nil
	}
	if flag, isNumber := parseInteger(l.columns[d.length+1]); d.length == l.count-2 && isNumber && flag>>1 == 0 {
		d.firstWordInvalid = d.length + 1
	}
	return d
}

func (d *dialect) notes() []record.Note {
	if d.isGuessed {
		return []record.Note{{Topic: "Columns", Text: "those of no known firmware; for times, add a header row that names local_timestamp and data"}}
	}
	if d.names == nil {
		return nil
	}
	var used, ignored []string
	for i, name := range d.names {
		if slices.Contains(d.columns(), i) {
			used = append(used, name)
		} else if name != "" {
			ignored = append(ignored, name)
		}
	}
	notes := []record.Note{{Topic: "Columns", Text: record.List(used)}}
	if len(ignored) > 0 {
		notes = append(notes, record.Note{Topic: "Ignored", Text: record.List(ignored)})
	}
	return notes
}
