// Package enum spells the values of the API's enums for people.
package enum

import (
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Word spells a value, as "track lost" for REASON_TRACK_LOST.
func Word(enum protoreflect.Enum) string {
	values := enum.Descriptor().Values()
	value := values.ByNumber(enum.Number())
	if value == nil {
		return strconv.Itoa(int(enum.Number())) // a newer server's
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(value.Name()), prefix), "_", " "))
}
