package capture_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/phyauth/phyauth/clients/capture"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

// BenchmarkRead reads 16 MB of each public sample's records, over and over, into frames fit to authenticate.
func BenchmarkRead(b *testing.B) {
	for _, name := range []string{
		"picoscenes/ax200_ht20_mixed.csi", "picoscenes/iwl5300_3rx.csi", "picoscenes/qca9300_ht20.csi",
		"feitcsi/ht20_2452.dat", "feitcsi/hesu160_5500.dat", "nexmon/bcm43455c0_80mhz_new.pcap", "nexmon/bcm4366c0_80mhz_old.pcap",
		"intel5300/ap_2x3.dat", "intel5300/monitor_with_headers.dat", "atheros/ht20_2x3_little.dat", "esp32/espcsi_ht40_crlf.csv",
	} {
		b.Run(name, func(b *testing.B) {
			header, records := []byte(nil), contents(b, sharedtest.Path(b, "captures", name))
			if filepath.Ext(name) == ".pcap" {
				header, records = records[:24], records[24:]
			}
			benchmark(b, header, records, 16<<20)
		})
	}
}

// BenchmarkGigabyte also reports all the memory that the process has taken from the system.
func BenchmarkGigabyte(b *testing.B) {
	for _, format := range []capture.Format{
		capture.PicoScenes, capture.FeitCSI, capture.Nexmon, capture.Intel5300, capture.Atheros, capture.FAPI, capture.ESP32,
	} {
		b.Run(string(format), func(b *testing.B) {
			k := firstKindOf(format)
			benchmark(b, k.header, ct.File(k.frames(500, 1), k.encode), 1<<30)
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "MB-memory")
		})
	}
}

func BenchmarkTable(b *testing.B) {
	var rows []byte
	for _, frame := range ct.Frames(legacyLayout, 500, 1) {
		rows = fmt.Appendf(rows, "%s\n", bytes.ReplaceAll(bytes.Trim(fmt.Appendf(nil, "%.2f", frame.AppendMagnitudes(nil)), "[]"), []byte(" "), []byte(",")))
	}
	benchmark(b, nil, rows, 16<<20)
}

func benchmark(b *testing.B, header, records []byte, size int) {
	b.SetBytes(int64(size / len(records) * len(records)))
	for b.Loop() {
		countFrames(b, repeated(header, records, size))
	}
}
