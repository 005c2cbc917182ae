package main

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/phyauth/phyauth/cmd/internal/jsonl"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

type listFlags struct {
	JSON bool `help:"Print one JSON object a line."`
	connect.Flags
}

type limitFlag struct {
	Limit int `default:"100" help:"The most entries to list; 0 lists all."`
}

// listing says how messages of one kind make a table.
type listing[M proto.Message] struct {
	none    string
	columns []any
	row     func(M) []any
}

// print prints up to limit messages, or all if limit is 0.
func (l listing[M]) print(messages iter.Seq2[M, error], asJSON bool, limit int) error {
	table, lines, count := terminal.NewTable(os.Stdout), jsonl.New(), 0
	for message, err := range messages {
		if err != nil {
			return err
		}
		if count == limit && limit > 0 {
			defer fmt.Fprintln(os.Stderr, "There are more; --limit 0 lists all.")
			break
		}
		if count++; asJSON {
			lines.Add(message, nil)
			continue
		}
		if count == 1 {
			table.Row(l.columns...)
		}
		table.Row(l.row(message)...)
	}
	if count == 0 {
		fmt.Fprintln(os.Stderr, l.none)
	}
	return errors.Join(table.Flush(), lines.Flush())
}

// each yields the error of a call, or else the messages that it returned.
func each[M any](err error, messages ...M) iter.Seq2[M, error] {
	return func(yield func(M, error) bool) {
		if err != nil {
			yield(*new(M), err)
			return
		}
		for _, message := range messages {
			if !yield(message, nil) {
				return
			}
		}
	}
}

// confirm returns err, or else prints a line with the given names in it.
func confirm(err error, format string, names ...any) error {
	if err == nil {
		_, err = fmt.Println(terminal.Text(fmt.Sprintf(format, names...)))
	}
	return err
}

func localTime(stamp *timestamppb.Timestamp) string {
	return stamp.AsTime().Local().Format(time.DateTime)
}

func orDash[T comparable](value T) any {
	if value == *new(T) {
		return "-"
	}
	return value
}
