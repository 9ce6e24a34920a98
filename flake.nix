{
  description = "A personal AI assistant that has no shell";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    {
      packages = nixpkgs.lib.genAttrs [ "x86_64-linux" "aarch64-linux" "aarch64-darwin" ] (system: {
        default = nixpkgs.legacyPackages.${system}.callPackage ./packaging/moltbot.nix { src = self; };
      });
    };
}
