package containers

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"

	"devctl/containers/internal/api"
	"devctl/containers/mounts"
)

// A volume is filled through helpers: containers that never run, and so need no
// program of any architecture.
const (
	emptyImage   = "localhost/devctl-empty:1"
	noCommand    = "devctl-has-no-command"
	writerSuffix = ".devctl-writer"
	readerSuffix = ".devctl-reader"
	labelFills   = "devctl.fills" // on a helper: the volume that it fills
)

// A source is a volume, by the engine's name for it, or a folder on the host.
type source struct {
	volume, folder string
	mounted        bool // the engine reads the folder, and not this process
}

func folderSource(folder string) (source, error) {
	resolved, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, errors.New("it does not exist; create it, or depend on a task that does")
	} else if err != nil {
		return source{}, err
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return source{}, cmp.Or(err, errors.New("it is not a folder"))
	}
	return source{folder: resolved}, nil
}

// fill creates a volume as a copy of from, with its owners, modes and times.
func (e *Engine) fill(ctx context.Context, owner Owner, volume string, l labels, from source) (err error) {
	byEngine := from.volume != "" || from.mounted
	copiesUp := e.client.Podman && byEngine
	var options map[string]string
	if e.client.Podman && !copiesUp {
		// With an owner given, Podman doesn't hand the volume's root to its first user.
		options = map[string]string{"o": "uid=0"}
	}
	if err := e.createVolume(ctx, volume, l, options); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, e.removeHelpers(context.WithoutCancel(ctx), volume)) }()
	helperLabels := owner.labels().with(labelFills, volume)
	if copiesUp {
		return e.copyUp(ctx, from, volume, helperLabels)
	}

	writer, err := e.createHelper(ctx, volume+writerSuffix, writeTo(volume), helperLabels)
	if err != nil {
		return err
	}
	if !byEngine {
		return writer.unpack(ctx, func(to archive) error { return packFolder(to, from.folder) })
	}
	// An engine serves one archive of a container at a time.
	mount := mounts.Mount{Kind: mounts.Shared, Source: from.volume, Target: "/from", ReadOnly: true, Options: []string{"nocopy"}}
	if from.mounted {
		mount.Kind, mount.Source, mount.Options = mounts.Bind, from.folder, nil
	}
	reader, err := e.createHelper(ctx, volume+readerSuffix, mount, helperLabels)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return writer.unpack(ctx, func(to archive) error { return packVolume(ctx, to, reader) })
}

// writeTo mounts a volume where unpack writes.
func writeTo(volume string) mounts.Mount {
	return mounts.Mount{Kind: mounts.Shared, Source: volume, Target: "/to", Options: []string{"nocopy"}}
}

// unpack writes the entries that pack adds into a helper's /to.
func (c *Container) unpack(ctx context.Context, pack func(archive) error) error {
	// Docker ignores an entry for the very folder that it unpacks into, and
	// Podman sees no volume from above it.
	into, root := "/", "to"
	if c.engine.client.Podman {
		into, root = "/to", "."
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	packed := make(chan error, 1)
	go func() {
		to := archive{tar.NewWriter(writer), root}
		err := pack(to)
		packed <- err
		if err == nil { // an engine need not read this, the archive's end
			err = to.Close()
		}
		writer.CloseWithError(err)
	}()
	put := api.Request{Method: http.MethodPut, Path: c.path("/archive")}
	body, err := c.engine.client.Open(ctx, put.With("path", into).Sending("application/x-tar", io.NopCloser(reader)))
	if err == nil {
		body.Close()
		reader.Close()
		return <-packed
	}
	select {
	case packErr := <-packed:
		return cmp.Or(packErr, err)
	default:
		return err
	}
}

// placeOf returns where Podman has a source's files.
func (e *Engine) placeOf(ctx context.Context, from source) (string, error) {
	if from.volume == "" {
		return from.folder, nil
	}
	info, err := api.Fetch[struct {
		Driver, Mountpoint string
		Options            struct{ Device string }
	}](ctx, e.client, api.Get("/volumes/"+from.volume))
	if err == nil && (info.Driver != "local" || info.Options.Device != "") {
		err = errors.New("Podman can copy only a plain local volume, and that one is mounted from elsewhere")
	}
	return info.Mountpoint, err
}

// copyUp copies a source on Podman, whose archives give every file one owner.
// It does keep owners when it fills a new volume from what a container has at
// the mount point. So the helper's root is an overlay of the folder that holds
// the source, and it is set up as far as the search for its command.
func (e *Engine) copyUp(ctx context.Context, from source, to string, l labels) error {
	place, err := e.placeOf(ctx, from)
	if err != nil {
		return err
	}
	type namedVolume struct{ Name, Dest string }
	type namespace struct{ NSMode string }
	created, err := api.Fetch[struct{ ID string }](context.WithoutCancel(ctx), e.client, api.PostJSON("/containers/create", struct {
		Name, Rootfs string
		Overlay      bool `json:"rootfs_overlay"`
		Command      []string
		Labels       labels
		NetNS        namespace
		Volumes      []namedVolume
	}{
		to + writerSuffix, path.Dir(place), true, []string{noCommand}, l,
		namespace{"none"}, []namedVolume{{to, "/" + path.Base(place)}},
	}).Natively())
	if err != nil {
		return err
	}
	body, err := e.client.Open(ctx, api.Post(e.Container(created.ID).path("/init")).Natively())
	if err == nil {
		return body.Close()
	}
	if mentions(err, noCommand) {
		return nil
	}
	return err
}

func (e *Engine) ensureEmptyImage(ctx context.Context) error {
	if image, err := e.Image(ctx, emptyImage); err != nil || image.ID != "" {
		return err
	}
	empty := bytes.NewReader(make([]byte, 1024)) // the two blocks that end a tar
	request := api.Post("/images/create").With("fromSrc", "-", "repo", emptyImage).Sending("application/x-tar", empty)
	if err := e.transfer(ctx, request, func(string) {}); err != nil {
		return fmt.Errorf("cannot import the empty image %s: %w", emptyImage, err)
	}
	return nil
}

func (e *Engine) createHelper(ctx context.Context, name string, mount mounts.Mount, l labels) (*Container, error) {
	if err := e.ensureEmptyImage(ctx); err != nil {
		return nil, err
	}
	body := createBody{Image: emptyImage, Cmd: []string{noCommand}, Labels: l, HostConfig: hostConfig{NetworkMode: "none"}}
	if err := e.mount(&body.HostConfig, Owner{}, mount); err != nil {
		return nil, err
	}
	return e.create(ctx, name, body)
}

// removeHelpers removes the helpers of a volume, ours or a killed fill's.
func (e *Engine) removeHelpers(ctx context.Context, volume string) error {
	all, err := e.listContainers(ctx, "all", "true", "filters", api.Filter("label", labelFills+"="+volume))
	for _, c := range all {
		if c.Labels[labelFills] == volume {
			err = errors.Join(err, e.Container(c.ID).Remove(ctx))
		}
	}
	return err
}
