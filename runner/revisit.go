package runner

import "context"

// Revisit gives a node that was skipped another turn, for when it proves to be
// due after all. The caller must hold no job.
func (t Turn) Revisit(ctx context.Context, node string) error {
	weight := t.run.weight(t.run.nodes[node].Traits().Load)
	if err := t.run.slots.Acquire(ctx, weight); err != nil {
		return err
	}
	defer t.run.slots.Release(weight)
	return t.run.visit(ctx, node, func() {})
}
