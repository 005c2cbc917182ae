package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/phyauth/phyauth/server/internal/audit"
)

// AppendAudit stores events in order, all of them or none.
func (s *Store) AppendAudit(ctx context.Context, events []audit.Event) error {
	return s.write(ctx, func(tx *transaction) error {
		var id int64
		if err := tx.row(`UPDATE counters SET last_event = last_event + $1 RETURNING last_event - $1`, len(events)).Scan(&id); err != nil {
			return err
		}
		rows := make([][]any, len(events))
		for i, event := range events {
			id++
			rows[i] = []any{id, event.Time.UnixMicro(), string(event.Action), event.Caller, event.Device, event.Detail, int64(event.Count)}
		}
		return tx.insert("audit_events", []string{"id", "event_time", "action", "caller", "device", "detail", "repeats"}, rows)
	})
}

// TrimAudit deletes the events of a share that are not among its newest keep.
func (s *Store) TrimAudit(ctx context.Context, share audit.Share, keep int) error {
	// The concatenation keeps the planner on the device's index: the action's holds every device.
	const ofShare = `device = $1 AND action || '' = $2 AND (device = '' OR caller = $3)`
	return s.deleteAudit(ctx, ofShare, []any{share.Device, string(share.Action), share.Caller}, `ORDER BY id DESC LIMIT 1 OFFSET $4`, keep)
}

// ExpireAudit deletes the events of one action that are older than before.
func (s *Store) ExpireAudit(ctx context.Context, action audit.Action, before time.Time) error {
	return s.deleteAudit(ctx, `action = $1`, []any{string(action)}, `AND event_time < $2 ORDER BY id DESC LIMIT 1`, before.UnixMicro())
}

// deleteAudit deletes the events that match filter, up to the one that pick selects among them.
func (s *Store) deleteAudit(ctx context.Context, filter string, args []any, pick string, pickArg any) error {
	// Finding them takes longer than deleting them, and needs no turn at writing.
	newest, err := value[int64](ctx, s, `SELECT id FROM audit_events WHERE `+filter+` `+pick, append(args, pickArg)...)
	if err != nil || newest == 0 {
		return err
	}
	return s.exec(ctx, fmt.Sprintf(`DELETE FROM audit_events WHERE %s AND id <= $%d`, filter, len(args)+1), append(args, newest)...)
}

// AuditEvents returns up to limit events whose ids are below before, newest first: those of one
// device, or all if its name is empty.
func (s *Store) AuditEvents(ctx context.Context, device string, before int64, limit int) ([]audit.Event, error) {
	filter, args := "", []any{before, limit}
	if device != "" {
		filter, args = "AND device = $3", append(args, device)
	}
	return fetch(ctx, s, func(tx *transaction) ([]audit.Event, error) {
		return collect(tx, func(rows *sql.Rows) (event audit.Event, err error) {
			var micros int64
			err = rows.Scan(&event.ID, &micros, &event.Action, &event.Caller, &event.Device, &event.Detail, &event.Count)
			event.Time = time.UnixMicro(micros)
			return event, err
		}, `SELECT id, event_time, action, caller, device, detail, repeats FROM audit_events WHERE id < $1 `+filter+` ORDER BY id DESC LIMIT $2`, args...)
	})
}
