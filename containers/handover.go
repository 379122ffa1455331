package containers

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"devctl/containers/internal/api"
	"devctl/containers/mounts"
)

// handOverVolumes gives the empty volumes of a container that has been created to
// its user: those with the option U, and all if it runs as the caller. Podman does
// that itself.
func (c *Container) handOverVolumes(ctx context.Context, spec Spec) error {
	for _, m := range spec.Mounts {
		if c.engine.client.Podman || m.Kind == mounts.Bind || !m.Chowns() && (!spec.asCaller || m.ReadOnly) {
			continue
		}
		if err := c.handOver(ctx, spec.Owner, m); err != nil {
			return fmt.Errorf("cannot give the volume %s to the container's user: %w", m.Source, err)
		}
	}
	return nil
}

func (c *Container) handOver(ctx context.Context, owner Owner, m mounts.Mount) error {
	uid, gid, err := c.user(ctx)
	if err != nil {
		return err
	}
	root, empty, err := c.folder(ctx, m.Target)
	switch {
	case err != nil || root.Uid == uid:
		return err
	case !empty && m.Chowns():
		return errors.New("it holds another user's files, and Docker has no mount option U; remove the option, or the volume")
	case !empty:
		return nil
	}
	// Through a helper, since the container's own root may be read-only.
	volume := owner.sourceOf(m)
	writer, err := c.engine.createHelper(ctx, volume+writerSuffix+"-"+randomSuffix(), writeTo(volume), owner.labels())
	if err != nil {
		return err
	}
	root.Name, root.Uid, root.Gid = "", uid, gid
	err = writer.unpack(ctx, func(to archive) error { return to.add(root, nil) })
	return errors.Join(err, writer.Remove(context.WithoutCancel(ctx)))
}

// read gives use what a container has at a path, as an archive whose first entry has been begun.
func (c *Container) read(ctx context.Context, path string, use func(first *tar.Header, entries *tar.Reader) error) error {
	body, err := c.engine.client.Open(ctx, api.Get(c.path("/archive")).With("path", path))
	if err != nil {
		return err
	}
	defer body.Close()
	entries := tar.NewReader(body)
	first, err := entries.Next()
	if err != nil {
		return err
	}
	return use(first, entries)
}

func (c *Container) folder(ctx context.Context, path string) (header *tar.Header, empty bool, err error) {
	err = c.read(ctx, path, func(first *tar.Header, entries *tar.Reader) error {
		_, err := entries.Next()
		header, empty = first, err == io.EOF
		if empty {
			return nil
		}
		return err
	})
	return header, empty, err
}

// user gives the ids that the container will run with. A group that is given by
// name is left as the user's own.
func (c *Container) user(ctx context.Context) (uid, gid int, err error) {
	info, err := c.inspect(ctx)
	if err != nil || info.Config.User == "" {
		return 0, 0, err
	}
	user, group, _ := strings.Cut(info.Config.User, ":")
	if uid, err = strconv.Atoi(user); err != nil {
		err = c.read(ctx, "/etc/passwd", func(_ *tar.Header, content *tar.Reader) error {
			for lines := bufio.NewScanner(content); lines.Scan(); {
				if fields := strings.Split(lines.Text(), ":"); len(fields) > 3 && fields[0] == user {
					_, err := fmt.Sscan(fields[2]+" "+fields[3], &uid, &gid)
					return err
				}
			}
			return fmt.Errorf("the image has no user %s", user)
		})
	}
	if number, notNumber := strconv.Atoi(group); notNumber == nil {
		gid = number
	}
	return uid, gid, err
}
