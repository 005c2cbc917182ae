package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the release script. Without it, the version is the one that Go stamped.
var version string

type versionCommand struct{}

func (versionCommand) Run() error {
	shown := version
	if build, ok := debug.ReadBuildInfo(); ok && shown == "" {
		shown = build.Main.Version
	}
	_, err := fmt.Printf(`phyauth %s (%s, %s/%s), under the Apache License 2.0.

It includes golang-lru unchanged, under the Mozilla Public License 2.0: https://github.com/hashicorp/golang-lru
`, shown, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
