"""Work trees and repositories. Only this package runs git."""
