package launch

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/cell"
	"cordon/internal/guard/kept"
	"cordon/internal/source"
	"cordon/internal/source/pypi"
)

// keptMounts adds the server's home to mounts, and swaps its own code for a copy that keeps writes.
// Its dependencies, which are most of the tree, keep their throw-away layer.
func keptMounts(data kept.Data, pkg *source.Package, mounts []cell.Mount) ([]cell.Mount, error) {
	if err := data.Make(kept.InHome); err != nil {
		return nil, err
	}
	// Other processes may run the same server at the same time.
	keep := func(area kept.Area, target string) {
		mounts = append(mounts, cell.Mount{Source: data.Path(area), Target: target, Mode: cell.KeptShared})
	}
	keep(kept.InHome, cell.Home)
	if !slices.ContainsFunc(mounts, func(m cell.Mount) bool { return m.Target == source.GuestDir }) {
		return mounts, nil
	}
	own := map[kept.Area]string{}
	if isPlainDir(pkg.Tree, pkg.Subdir) {
		own[kept.InPackage] = pkg.Subdir
	}
	for _, name := range ownModules(pkg) {
		own[kept.InModule(path.Base(name))] = name
	}
	for area, folder := range own {
		dependencies, err := data.Lay(area, filepath.Join(pkg.Tree, folder), isDependencies)
		if err != nil {
			return nil, err
		}
		target := path.Join(source.GuestDir, folder)
		mounts = slices.DeleteFunc(mounts, func(m cell.Mount) bool { return m.Target == target })
		keep(area, target)
		for _, name := range dependencies {
			mounts = append(mounts, cell.Mount{Source: filepath.Join(pkg.Tree, folder, name), Target: path.Join(target, name), Mode: cell.Scratch})
		}
	}
	return mounts, nil
}

func isDependencies(folder string) bool {
	return path.Base(folder) == "node_modules" || folder == pypi.Venv
}

// ownModules lists the folders of a Python server's own distribution, relative to the tree.
func ownModules(pkg *source.Package) (modules []string) {
	root, err := os.OpenRoot(pkg.Tree)
	if err != nil {
		return nil
	}
	defer root.Close()
	normal := strings.NewReplacer("-", "_", ".", "_")
	records, _ := fs.Glob(root.FS(), pypi.Venv+"/lib/*/site-packages/*.dist-info/RECORD")
	for _, record := range records {
		if name, _, _ := strings.Cut(path.Base(path.Dir(record)), "-"); !strings.EqualFold(normal.Replace(name), normal.Replace(pkg.Name)) {
			continue
		}
		files, _ := root.ReadFile(record)
		for line := range strings.Lines(string(files)) {
			top, _, nested := strings.Cut(line, "/")
			folder := path.Join(path.Dir(path.Dir(record)), top)
			if nested && top != "" && !strings.Contains(top, ".") && top != "__pycache__" && !slices.Contains(modules, folder) && isPlainDir(pkg.Tree, folder) {
				modules = append(modules, folder)
			}
		}
	}
	return modules
}

// isPlainDir reports whether name is a folder that no link leads to. Install scripts wrote the tree.
func isPlainDir(tree, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(filepath.Join(tree, name)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}
