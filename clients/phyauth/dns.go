package phyauth

import (
	"context"
	"time"

	"google.golang.org/grpc/resolver"

	"github.com/phyauth/phyauth/internal/periodic"
)

// watchedDNS is gRPC's DNS resolver, which by itself looks a name up again only after a lost connection,
// and so would never see a new replica.
type watchedDNS struct{ resolver.Builder }

func (b watchedDNS) Build(target resolver.Target, conn resolver.ClientConn, options resolver.BuildOptions) (resolver.Resolver, error) {
	built, err := b.Builder.Build(target, conn, options)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	// gRPC spaces the lookups by 30 s, however often it is asked.
	go periodic.Run(ctx, time.Second, func() { built.ResolveNow(resolver.ResolveNowOptions{}) })
	return watchedName{built, stop}, nil
}

type watchedName struct {
	resolver.Resolver
	stop context.CancelFunc
}

func (w watchedName) Close() {
	w.stop()
	w.Resolver.Close()
}
