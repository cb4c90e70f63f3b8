package finding

var supplyRules = []Rule{
	{"supply.vulnerability", "A package has a published advisory",
		"An OSV record covers this version. An advisory against the server itself keeps its severity, one against a dependency is at most medium, and a malware record makes the verdict hostile.",
		"Upgrade to the fixed version."},
	{"supply.install-script", "Code runs at install time",
		"The package or a dependency has a script that runs, with your rights, when it is installed.",
		"Read the script, or install with scripts off. `cordon analyze` shows what it does."},
	{"supply.secret", "The package contains a credential",
		"A file holds what looks like a real key or token, which everyone who downloads the package can read.",
		"Revoke the credential, and read its replacement from the environment."},
	{"supply.typosquat", "A name imitates a popular package",
		"The package or a dependency is one slip of the keyboard away from a well-known name.",
		"Check the spelling against the project's own documentation."},
}
