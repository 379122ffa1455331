package stack

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/shell"
)

const (
	// answerWait is how long `status` waits for vars and conditions, all together.
	answerWait = time.Second
	// A polled stack keeps a command's answer for answerLife, and for a hundred times
	// as long as the command took, so that polling costs little however slow that is.
	answerLife = 5 * time.Second
)

// errNoAnswer is for a command that `status` gave up on. What depends on it is unknown.
var errNoAnswer = errors.New("it gave no answer in time")

// An answer is how a var's or a condition's command ended.
type answer struct {
	output         string
	err            error
	asked, expires time.Time
}

// Polled returns the stack for a caller that asks for its Status again and again.
// The answers of vars and conditions are kept from one call to the next.
func (s *Stack) Polled() *Stack {
	polled := *s
	polled.answers = &sync.Map{}
	return &polled
}

// quickCapture returns a way to run the commands of one Status, within answerWait. No
// answer from before a launch is used, since that may have seen a newer one.
func (s *Stack) quickCapture(view client.View) resolve.CaptureFunc {
	deadline := sync.OnceValue(func() time.Time { return time.Now().Add(answerWait) })
	var launched time.Time
	for _, service := range view.Services {
		if service.LaunchedAt.After(launched) {
			launched = service.LaunchedAt
		}
	}
	return func(ctx context.Context, job shell.Job, limit int) (string, error) {
		key := fmt.Sprintf("%s %q %v %q", job.Name, job.Dir, job.Command, job.Env)
		if s.answers != nil {
			stored, _ := s.answers.Load(key)
			if last, ok := stored.(answer); ok && last.asked.After(launched) && time.Now().Before(last.expires) {
				return last.output, last.err
			}
		}
		bounded, cancel := context.WithDeadline(ctx, deadline())
		defer cancel()
		now := answer{asked: time.Now()}
		now.output, now.err = runner.Capture(bounded, job, limit)
		if now.err != nil && bounded.Err() != nil {
			now.err = errNoAnswer
		}
		now.expires = time.Now().Add(max(answerLife, 100*time.Since(now.asked)))
		if s.answers != nil && ctx.Err() == nil {
			s.answers.Store(key, now)
		}
		return now.output, now.err
	}
}
