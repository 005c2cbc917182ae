package csi

import "strings"

// AntennasPrefix starts the part of a receiver's name that names an unusual set of its antennas.
const AntennasPrefix = "antennas-"

// Station is a receiver's name without any set of antennas: "lab" for "lab/antennas-AC".
func Station(receiver string) string {
	station, _, _ := strings.Cut(receiver, "/"+AntennasPrefix)
	if strings.HasPrefix(station, AntennasPrefix) {
		return ""
	}
	return station
}
