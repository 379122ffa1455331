// Api counts its visits in PostgreSQL, through psql so that it needs no modules.
package main

import (
	"log"
	"net/http"
	"os"
	"os/exec"
)

func main() {
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		count, err := exec.Command("psql", os.Getenv("DATABASE_URL"), "-qtAX",
			"-c", "INSERT INTO visits DEFAULT VALUES", "-c", "SELECT count(*) FROM visits").CombinedOutput()
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
		w.Write(count)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
