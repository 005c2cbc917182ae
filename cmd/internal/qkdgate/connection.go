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

// Connection reaches phyauth across renewals of the gate's certificate. A client keeps the
// certificate that it began with, so once phyauth refuses that one, this dials with the present
// one and asks again. A refused call has done nothing, so it is safe to repeat.
type Connection struct {
	dial    func() (*phyauth.Client, error)
	redials *rate.Limiter // a gate with no good certificate must not dial for every call

	mutex  sync.Mutex
	client *phyauth.Client
}

// NewConnection dials once. Each call of dial must read the certificate anew.
func NewConnection(dial func() (*phyauth.Client, error)) (*Connection, error) {
	client, err := dial()
	if err != nil {
		return nil, err
	}
	const burst = 3
	return &Connection{dial: dial, redials: rate.NewLimiter(rate.Every(time.Second), burst), client: client}, nil
}

// Close ends its calls and sockets.
func (c *Connection) Close() error { return c.current().Close() }

// Standing is [phyauth.Client.Standing].
func (c *Connection) Standing(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return ask(c, func(client *phyauth.Client) (*phyauthv1.GetStandingResponse, error) {
		return client.Standing(ctx, device, purpose)
	})
}

// ProvisionalStanding is [phyauth.Client.ProvisionalStanding].
func (c *Connection) ProvisionalStanding(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return ask(c, func(client *phyauth.Client) (*phyauthv1.GetStandingResponse, error) {
		return client.ProvisionalStanding(ctx, device, purpose)
	})
}

// RevokedCertificates is [phyauth.Client.RevokedCertificates].
func (c *Connection) RevokedCertificates(ctx context.Context, serial string) ([]string, error) {
	return ask(c, func(client *phyauth.Client) ([]string, error) { return client.RevokedCertificates(ctx, serial) })
}

func ask[T any](c *Connection, question func(*phyauth.Client) (T, error)) (T, error) {
	client := c.current()
	answer, refused := question(client)
	if status.Code(refused) != codes.Unauthenticated {
		return answer, refused
	}
	fresh, err := c.replace(client)
	if fresh == client {
		return answer, errors.Join(refused, err)
	}
	return question(fresh)
}

func (c *Connection) current() *phyauth.Client {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.client
}

// replace returns the successor of a refused client, or that client if it has none.
func (c *Connection) replace(refused *phyauth.Client) (*phyauth.Client, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.client != refused || !c.redials.Allow() {
		return c.client, nil
	}
	fresh, err := c.dial()
	if err != nil {
		return refused, err
	}
	c.client = fresh
	// Its other calls must first hear that they are refused.
	time.AfterFunc(phyauthTimeout, func() { _ = refused.Close() })
	return fresh, nil
}
