package stack

import (
	"testing"
	"testing/synctest"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/shell"
)

func TestAPolledStackKeepsAnswersUntilTheyAgeOrALaunch(t *testing.T) {
	job := shell.Job{Name: "vars.n", Dir: t.TempDir(), Command: shell.Command{Script: `n=0; if [ -e n ]; then read n < n; fi; echo $((n + 1)) > n; echo $((n + 1))`}}
	synctest.Test(t, func(t *testing.T) {
		s, view := (&Stack{}).Polled(), client.View{Services: map[string]client.Service{}}
		expect := func(when, want string) {
			t.Helper()
			if got, err := s.quickCapture(view)(t.Context(), job, 100); got != want+"\n" || err != nil {
				t.Errorf("%s: got %q, %v; want %s", when, got, err, want)
			}
		}
		expect("at first", "1")
		time.Sleep(answerLife / 2)
		expect("soon after", "1")
		time.Sleep(answerLife)
		expect("later", "2")
		time.Sleep(time.Second)
		var api client.Service
		api.LaunchedAt = time.Now()
		view.Services["api"] = api
		expect("after a launch", "3")
	})
}
