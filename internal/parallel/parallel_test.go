package parallel_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/internal/parallel"
)

func TestMapKeepsTheOrder(t *testing.T) {
	for _, want := range [][]int{{}, {0}, {0, 1, 4, 9, 16, 25, 36}} {
		if got := parallel.Map(len(want), func(i int) int { return i * i }); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "divide by zero") {
			t.Errorf("got %s", cause)
		}
	}()
	parallel.Map(5, func(i int) int { return 1 / (i - 3) })
}
