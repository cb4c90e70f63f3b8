package clients

import (
	"errors"
	"slices"
	"strings"
)

// dockerSwitches are the few long options of "run" that take no value.
const dockerSwitches = "--rm --interactive --tty --detach --init --privileged --read-only --publish-all --no-healthcheck --sig-proxy --oom-kill-disable " +
	"--quiet --disable-content-trust --use-api-socket --replace --rmi --no-hosts --env-host --http-proxy --read-only-tmpfs --tls-verify --unsetenv-all"

func dockerValued(name string) bool {
	if strings.HasPrefix(name, "--") {
		return !slices.Contains(strings.Fields(dockerSwitches), name)
	}
	return len(name) == 2 && !strings.Contains("itdPq", name[1:])
}

func readDocker(s *Server, p *Program, program string, args []string) error {
	_, rest := flags(args, "-H --host --context -c --config")
	if len(rest) > 0 && rest[0] == "container" {
		rest = rest[1:]
	}
	if len(rest) == 0 || rest[0] != "run" {
		return errors.New("only \"" + program + " run\" names an image")
	}
	options, rest := flagsFunc(rest[1:], dockerValued)
	if len(rest) == 0 {
		return errors.New("it names no image")
	}
	// A container gets only the variables that its command line names.
	outside := p.Env
	p.Env = map[string]string{}
	for _, setting := range slices.Concat(options["-e"], options["--env"]) {
		name, value, given := strings.Cut(setting, "=")
		if !given {
			if value, given = outside[name]; !given {
				value = "${" + name + "}"
			}
		}
		p.Env[name] = value
	}
	s.addEnvFiles(p, options["--env-file"]...)
	for _, volume := range slices.Concat(options["-v"], options["--volume"]) {
		p.Volumes = append(p.Volumes, s.Expand(volume))
	}
	for _, mount := range options["--mount"] {
		fields := map[string]string{}
		for field := range strings.SplitSeq(mount, ",") {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
		volume := s.Expand(fields["src"]+fields["source"]) + ":" + fields["dst"] + fields["target"] + fields["destination"]
		if strings.Contains(mount+",", ",ro,") || strings.Contains(mount, "readonly") {
			volume += ":ro"
		}
		p.Volumes = append(p.Volumes, volume)
	}
	image := rest[0]
	_, tag, _ := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":")
	p.Target, p.Args = "oci:"+image, rest[1:]
	p.Unpinned = !strings.Contains(image, "@sha256:") && !strings.ContainsAny(tag, "0123456789")
	if entrypoint := first(options, "--entrypoint"); entrypoint != "" {
		p.Command = quote(entrypoint)
	}
	return nil
}
