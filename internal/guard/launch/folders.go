package launch

import (
	"context"
	"maps"
	"slices"
	"time"

	"cordon/internal/cell"
	"cordon/internal/guard/folders"
	"cordon/internal/policy"
)

// grantFolders adds the owner's folders to spec, behind their gate.
func (l *Link) grantFolders(spec *cell.Spec, p *policy.Policy, grants []folders.Grant) {
	l.gate = folders.NewGate(func() *policy.Policy { return l.options.Server().Policy }, grants, l.options.Event)
	spec.Mounts, spec.Gate, spec.OwnUmask = append(spec.Mounts, folders.Mounts(grants)...), l.gate, true
	if files, env := folders.GitSettings(grants); files != nil {
		maps.Copy(files, spec.Files)
		spec.Files, spec.Env = files, append(env, spec.Env...)
	}
	if i := slices.IndexFunc(p.Folders, func(f policy.Folder) bool { return f.Path == policy.Project }); i >= 0 && spec.Dir == "" {
		spec.Dir = grants[i].Path
	}
}

// AwaitRoots gives a server that has just started a moment to take in its folders, which it learns of
// by asking for roots. Bare, the first call comes long after that. Here the call may be what started it.
func (l *Link) AwaitRoots(ctx context.Context) {
	if l.cell != nil && len(l.options.Server().Policy.Folders) > 0 {
		l.cell.AwaitRest(ctx, 2*time.Second, l.IsAnswering)
	}
}
