package qkdgate

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
)

// Link is a connection to phyauth that outlives the gate's certificate. A connection keeps the
// certificate that it began with, so once phyauth refuses that one, the link dials with the present
// one and asks again. A refused call has done nothing, so it is safe to repeat.
type Link struct {
	dial    func() (*phyauth.Client, error)
	redials *rate.Limiter // a gate with no good certificate must not dial for every call

	mutex  sync.Mutex
	client *phyauth.Client
}

// NewLink returns a link. Each call of dial must read the certificate anew.
func NewLink(dial func() (*phyauth.Client, error)) (*Link, error) {
	client, err := dial()
	if err != nil {
		return nil, err
	}
	const burst = 3
	return &Link{dial: dial, redials: rate.NewLimiter(rate.Every(time.Second), burst), client: client}, nil
}

// Close ends the link's calls and connections.
func (l *Link) Close() error { return l.current().Close() }

// Standing is [phyauth.Client.Standing].
func (l *Link) Standing(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return ask(l, func(client *phyauth.Client) (*phyauthv1.GetStandingResponse, error) {
		return client.Standing(ctx, device, purpose)
	})
}

// ProvisionalStanding is [phyauth.Client.ProvisionalStanding].
func (l *Link) ProvisionalStanding(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return ask(l, func(client *phyauth.Client) (*phyauthv1.GetStandingResponse, error) {
		return client.ProvisionalStanding(ctx, device, purpose)
	})
}

// RevokedCertificates is [phyauth.Client.RevokedCertificates].
func (l *Link) RevokedCertificates(ctx context.Context, serial string) ([]string, error) {
	return ask(l, func(client *phyauth.Client) ([]string, error) { return client.RevokedCertificates(ctx, serial) })
}

func ask[T any](l *Link, question func(*phyauth.Client) (T, error)) (T, error) {
	client := l.current()
	answer, refused := question(client)
	if status.Code(refused) != codes.Unauthenticated {
		return answer, refused
	}
	fresh, err := l.replace(client)
	if fresh == client {
		return answer, errors.Join(refused, err)
	}
	return question(fresh)
}

func (l *Link) current() *phyauth.Client {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.client
}

// replace returns the successor of a refused client, or that client if it has none.
func (l *Link) replace(refused *phyauth.Client) (*phyauth.Client, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.client != refused || !l.redials.Allow() {
		return l.client, nil
	}
	fresh, err := l.dial()
	if err != nil {
		return refused, err
	}
	l.client = fresh
	// Its other calls must first hear that they are refused.
	time.AfterFunc(phyauthTimeout, func() { _ = refused.Close() })
	return fresh, nil
}
