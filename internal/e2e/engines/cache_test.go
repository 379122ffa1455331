package engines

import "devctl/internal/testenv"

func cachedTest(r *rig) {
	r.engine.Import(r, "server", r.engine.Root(), "ENV PATH=/bin:/app")
	r.Write("spec", "")
	r.Write("init.sql", "one")
	r.config(`
[services.db]
command = "SERVE"
ports.http = "auto"
container = { image = "server", volumes = ["./init.sql:/init.sql:ro"] }

[tasks.test]
dependencies = ["db"]
sources = ["spec"]
cache = true
command = "fixture get ${services.db.url}"
`)
	promised := func(want bool) {
		r.Helper()
		if said := r.ok("run -n test"); want {
			testenv.Has(r.T, said, "the cache has its result")
		} else {
			testenv.Lacks(r.T, said, "the cache has its result")
		}
	}
	r.ok("run --isolated test", "db: ready")
	testenv.Lacks(r.T, r.ok("run test", "replayed from the cache"), "db:")
	r.Write("init.sql", "two")
	promised(false)
	r.Write("init.sql", "one")
	promised(true)
	r.engine.Import(r, "server", r.engine.Root(), "ENV PATH=/app:/bin")
	promised(false)
}
