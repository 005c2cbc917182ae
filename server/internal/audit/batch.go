package audit

const (
	// maxPending is how many different events of one action may wait for the store. Past it each
	// share still lists reservedPending, and the rest are only counted, in their own share.
	maxPending      = 1000
	reservedPending = 16
	overflowDetail  = "too many different events to list"
)

// batch holds events in the order in which each was first seen.
type batch struct {
	events    []Event
	positions map[likeness]int
	perAction map[Action]int
	perShare  map[Share]int
	standings map[string]string // each device's latest
}

type likeness struct {
	action                 Action
	caller, device, detail string
}

func likenessOf(event Event) likeness {
	return likeness{event.Action, event.Caller, event.Device, event.Detail}
}

func (b *batch) add(event Event, coalesce bool) {
	if b.positions == nil {
		b.positions, b.perAction, b.perShare, b.standings = map[likeness]int{}, map[Action]int{}, map[Share]int{}, map[string]string{}
	}
	share := event.Share()
	position, seen := b.positions[likenessOf(event)]
	// A device's last entry must be the standing that it ended with.
	if event.Action == Standing && b.standings[event.Device] != event.Detail {
		coalesce = false
	}
	if (!seen || !coalesce) && b.perAction[event.Action] >= maxPending && b.perShare[share] >= reservedPending {
		event.Caller, event.Detail, coalesce = share.Caller, overflowDetail, true
		position, seen = b.positions[likenessOf(event)]
	}
	if seen && coalesce {
		b.events[position].Count += event.Count
		return
	}
	if event.Action == Standing {
		b.standings[event.Device] = event.Detail
	}
	b.positions[likenessOf(event)] = len(b.events)
	b.perAction[event.Action]++
	b.perShare[share]++
	b.events = append(b.events, event)
}
