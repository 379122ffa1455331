package containers

import (
	"net/http"
	"strings"
	"sync/atomic"
)

func interfacesInFlux(r *rig) {
	var asked atomic.Int32
	// create has the engine's first answers be a refusal.
	create := func(refusal string, times int32) error {
		asked.Store(0)
		return r.behind(func(w http.ResponseWriter, request *http.Request, engine http.Handler) {
			if strings.HasSuffix(request.URL.Path, "/networks/create") && asked.Add(1) <= times {
				http.Error(w, `{"message":"`+refusal+`"}`, http.StatusInternalServerError)
				return
			}
			engine.ServeHTTP(w, request)
		}).ensureNetwork(r.ctx, r.owner, r.state)
	}
	const podmanSays = "route ip+net: no such network interface"

	r.fails(create("could not find free subnet", 1), "could not find free subnet")
	equal(r, asked.Load(), 1)
	r.fails(create("all predefined address pools have been fully subnetted", 1), "default-address-pools")
	r.fails(create("could not find an available, non-overlapping IPv4 address pool among the defaults", 1), "no subnet left")
	r.fails(create(podmanSays, 1000), podmanSays)
	equal(r, asked.Load(), networkAttempts)
	r.ok(create(podmanSays, 2))
	r.ok(create(podmanSays, 1000)) // it is there
	equal(r, asked.Load(), 0)
}
