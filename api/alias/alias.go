// Package alias gives each name of a device one spelling, so that servers find it and clients
// route it alike however it was typed.
package alias

import (
	"encoding/hex"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/phyauth/phyauth/api/apierror"
)

// MaxBytes is the longest identifier.
const MaxBytes = 256

const rntiPrefix = "rnti-0x"

var (
	macAddress = regexp.MustCompile(`^(?:[[:xdigit:]]{1,2}(?::[[:xdigit:]]{1,2}){5}|` +
		`[[:xdigit:]]{2}(?:-[[:xdigit:]]{2}){5}|[[:xdigit:]]{4}(?:[.-][[:xdigit:]]{4}){2}|` +
		`[[:xdigit:]]{6}-[[:xdigit:]]{6}|[[:xdigit:]]{12})$`)
	imsi = regexp.MustCompile(`^(?i:(?:supi[-:])?imsi[-:]?)([0-9]{5,15})$`)
	rnti = regexp.MustCompile(`^(?i:(?:c-)?rnti[-:](?:0x([[:xdigit:]]+)|([0-9]+)))$`)
)

// Canonical returns the one spelling of a MAC address ("aa:bb:cc:dd:ee:ff"), an IMSI
// ("imsi-001010123456789") or an RNTI ("rnti-0x4601"). Any other name is returned as it is.
func Canonical(name string) string {
	if macAddress.MatchString(name) {
		return canonicalMAC(name)
	}
	if match := imsi.FindStringSubmatch(name); match != nil {
		return "imsi-" + match[1]
	}
	if match := rnti.FindStringSubmatch(name); match != nil {
		digits, base := match[1], 16
		if digits == "" {
			digits, base = match[2], 10
		}
		if number, err := strconv.ParseUint(digits, base, 16); err == nil {
			return fmt.Sprintf("%s%04x", rntiPrefix, number)
		}
	}
	return name
}

func canonicalMAC(name string) string {
	var digits string
	for _, group := range strings.FieldsFunc(name, unicode.IsPunct) {
		digits += strings.Repeat("0", len(group)%2) + group
	}
	address, _ := hex.DecodeString(digits) // macAddress has matched
	return net.HardwareAddr(address).String()
}

// IsRNTI reports whether a canonical name is an RNTI, which belongs to one receiver and expires.
func IsRNTI(canonical string) bool {
	digits, prefixed := strings.CutPrefix(canonical, rntiPrefix)
	return prefixed && len(digits) == 4 && strings.Trim(digits, "0123456789abcdef") == ""
}

// Check refuses a name that is empty or that [CheckOptional] refuses.
func Check(field, name string) error {
	if name == "" {
		return apierror.New(apierror.InvalidRequest, "%s is empty; give a name", field)
	}
	return CheckOptional(field, name)
}

// CheckOptional refuses a name that is too long, or that would not look like itself when printed.
func CheckOptional(field, name string) error {
	if err := CheckStored(field, name); err != nil || !strings.ContainsFunc(name, Hidden) {
		return err
	}
	return apierror.New(apierror.InvalidRequest, "%s is %+q; remove its invisible characters", field, name)
}

// Hidden reports whether a character shows nothing, or changes how those around it are shown.
func Hidden(r rune) bool {
	return unicode.IsControl(r) ||
		r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// CheckStored is [CheckOptional] for a name that is only looked up, and which may have been stored with invisible characters.
func CheckStored(field, name string) error {
	switch {
	case len(name) > MaxBytes:
		return apierror.New(apierror.LimitExceeded, "%s has %d bytes, and the limit is %d; use a shorter one", field, len(name), MaxBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return apierror.New(apierror.InvalidRequest, "%s is %q; use printable UTF-8 text", field, name)
	case strings.TrimSpace(name) != name:
		return apierror.New(apierror.InvalidRequest, "%s is %q; remove the space around it", field, name)
	}
	return nil
}
