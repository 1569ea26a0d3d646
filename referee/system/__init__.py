"""What we need of the operating system, once each: locks, safe writes, process trees and CPUs."""
