// Command generate writes package kernel's assembly into the parent folder. It
// is a module of its own, so that avo is no dependency of phyauth.
package main

import (
	"log"
	"os"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// file collects the functions of one assembly file.
type file struct{ *build.Context }

// isa is one of amd64's instruction sets. Each routine is written once for both.
type isa struct {
	name  string
	level uint8 // as in package kernel
	lanes int
	size  reg.Spec
}

var (
	avx512 = isa{"avx512", 2, 16, reg.S512}
	avx2   = isa{"avx2", 1, 8, reg.S256}
)

func (s isa) bytes() int { return 4 * s.lanes }

func (s isa) register(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), s.size) }

func (f file) function(name, signature string) {
	f.Function(name)
	f.Attributes(attr.NOSPLIT)
	f.SignatureExpr(signature)
	f.Pragma("noescape")
}

// argument addresses a parameter, or a word of one, on the stack.
func (f file) argument(name string) operand.Mem {
	return address(f.Param(name))
}

func address(component gotypes.Component) operand.Mem {
	basic, err := component.Resolve()
	if err != nil {
		basic, err = component.Base().Resolve()
	}
	check(err)
	return basic.Addr
}

func write(name string, define func(file)) {
	f := file{build.NewContext()}
	define(f)
	code, err := f.Result()
	check(err)
	check(pass.Compile.Execute(code))
	config := printer.Config{Name: "go generate", Pkg: "kernel"}
	save("../"+name+"_amd64.s", printer.NewGoAsm(config), code)
	save("../"+name+"_amd64.go", printer.NewStubs(config), code)
}

func save(path string, p printer.Printer, code *ir.File) {
	text, err := p.Print(code)
	check(err)
	check(os.WriteFile(path, text, 0o644))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	write("tile512", func(f file) { f.tiles("tile512", avx512, false) })
	write("tile512half", func(f file) { f.tiles("tile512Half", avx512, true) })
	write("tile256", func(f file) {
		f.tiles("tile256", avx2, false)
		f.tiles("tile256Half", avx2, true)
	})
	write("simd", func(f file) {
		for _, r := range routines {
			f.routine(r)
		}
		f.transpose()
	})
	writeARM("tile128", func(a *arm) {
		a.tiles("tile128", false)
		a.tiles("tile128Half", true)
	})
	writeARM("simd", func(a *arm) {
		for _, r := range routines {
			a.routine(r)
		}
		a.transpose()
	})
}
